"""The Teaching page: the lesson list, quiz, debrief, editor and class results."""
