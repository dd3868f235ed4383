; The per-user installer. build.py defines VERSION, SOURCE, ICON and OUTPUT.
; Cases, settings and installed models live in $LOCALAPPDATA\Ictus, which nothing here touches.
!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Ictus"
!define WINDOW "$INSTDIR\ictusw.exe"
!define MINIMUM_WINDOWS_BUILD 17763 ; Windows 10 version 1809, which Qt requires.
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${WINDOW}"

Name "Ictus"
OutFile "${OUTPUT}"
RequestExecutionLevel user
ManifestDPIAware true
ManifestSupportedOS all
SetCompressor /SOLID lzma
AllowSkipFiles off
InstallDir "$LOCALAPPDATA\Programs\Ictus"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" "InstallLocation"

!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_LICENSE "${SOURCE}\_internal\THIRD-PARTY-NOTICES.txt"
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE "English"
!insertmacro MUI_LANGUAGE "Spanish"

LangString Running ${LANG_ENGLISH} "Ictus is open. Close it and try again."
LangString Running ${LANG_SPANISH} "Ictus está abierto. Ciérrelo y vuelva a intentarlo."

LangString NotEnrolled ${LANG_ENGLISH} "Ictus is installed, but the service's key could not be enrolled."
LangString NotEnrolled ${LANG_SPANISH} "Ictus está instalado, pero no se ha podido registrar la clave del servicio."

LangString Unsupported ${LANG_ENGLISH} "Ictus needs 64-bit Windows 10, version 1809 or later, or Windows 11. Nothing was installed."
LangString Unsupported ${LANG_SPANISH} "Ictus necesita Windows 10 de 64 bits, versión 1809 o posterior, o Windows 11. No se ha instalado nada."

; On an unsupported Windows, exit with 4. A silent install prints the reason to its console.
Function .onInit
  ${IfNot} ${RunningX64}
  ${OrIfNot} ${AtLeastWin10}
  ${OrIfNot} ${AtLeastBuild} ${MINIMUM_WINDOWS_BUILD}
    ${If} ${Silent}
      System::Call 'kernel32::AttachConsole(i -1)'
      System::Call 'kernel32::GetStdHandle(i -11) p .r0'
      FileWrite $0 "$(Unsupported)$\r$\n"
    ${EndIf}
    MessageBox MB_ICONSTOP "$(Unsupported)" /SD IDOK
    SetErrorLevel 4
    Quit
  ${EndIf}
FunctionEnd

; A patient may be on the screen, so Ictus is never closed for the user: exit with 3 instead.
!macro StopIfRunning PROGRAM
  ${If} ${FileExists} "$INSTDIR\${PROGRAM}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${PROGRAM}" a
    ${If} ${Errors}
      MessageBox MB_ICONSTOP "$(Running)" /SD IDOK
      SetErrorLevel 3
      Quit
    ${EndIf}
    FileClose $0
  ${EndIf}
!macroend

; Only what the installer put there, since /D may have named a directory that holds other files.
!macro RemoveProgram
  !insertmacro StopIfRunning "ictusw.exe"
  !insertmacro StopIfRunning "ictus.exe"
  ${If} ${FileExists} "$INSTDIR\ictus.exe"
    RMDir /r "$INSTDIR\_internal"
  ${EndIf}
  Delete "$INSTDIR\ictus.exe"
  Delete "$INSTDIR\ictusw.exe"
  Delete "$INSTDIR\THIRD-PARTY-NOTICES.txt"
!macroend

!macro Associate SUFFIX CLASS DESCRIPTION
  WriteRegStr HKCU "Software\Classes\${SUFFIX}" "" "${CLASS}"
  WriteRegStr HKCU "Software\Classes\${CLASS}" "" "${DESCRIPTION}"
  WriteRegStr HKCU "Software\Classes\${CLASS}\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "Software\Classes\${CLASS}\shell\open\command" "" '"${WINDOW}" "%1"'
!macroend

!macro RemoveAssociation SUFFIX CLASS
  DeleteRegKey HKCU "Software\Classes\${SUFFIX}"
  DeleteRegKey HKCU "Software\Classes\${CLASS}"
!macroend

!macro TellShell
  System::Call 'shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)'
!macroend

Section
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${SOURCE}\*"
  CopyFiles /SILENT "$INSTDIR\_internal\THIRD-PARTY-NOTICES.txt" "$INSTDIR"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Ictus.lnk" "${WINDOW}" "" "${WINDOW}" 0
  CreateShortcut "$DESKTOP\Ictus.lnk" "${WINDOW}" "" "${WINDOW}" 0
  !insertmacro Associate ".ictuscase" "Ictus.Case" "Ictus case"
  !insertmacro Associate ".ictuslesson" "Ictus.Lesson" "Ictus teaching cases"
  !insertmacro Associate ".ictusregion" "Ictus.Region" "Ictus region"
  !insertmacro Associate ".ictus" "Ictus.Bundle" "Ictus model"
  !insertmacro TellShell

  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayName" "Ictus"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayIcon" "${WINDOW},0"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoModify" 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoRepair" 1
  ${GetSize} "$INSTDIR" "/S=0K" $0 $1 $2
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "EstimatedSize" $0

  ; /ENROL="FILE" enrols the service's public key. If that fails, Ictus stays installed: exit with 5.
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 "/ENROL=" $1
  ${IfNot} ${Errors}
    SetOutPath "$EXEDIR" ; A relative FILE is beside the installer.
    nsExec::ExecToLog '"$INSTDIR\ictus.exe" service enrol "$1"'
    Pop $0
    ${If} $0 != 0
      MessageBox MB_ICONSTOP "$(NotEnrolled)" /SD IDOK
      SetErrorLevel 5
    ${EndIf}
  ${EndIf}
SectionEnd

Section "Uninstall"
  !insertmacro RemoveProgram
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\Ictus.lnk"
  Delete "$DESKTOP\Ictus.lnk"
  !insertmacro RemoveAssociation ".ictuscase" "Ictus.Case"
  !insertmacro RemoveAssociation ".ictuslesson" "Ictus.Lesson"
  !insertmacro RemoveAssociation ".ictusregion" "Ictus.Region"
  !insertmacro RemoveAssociation ".ictus" "Ictus.Bundle"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  !insertmacro TellShell
SectionEnd
