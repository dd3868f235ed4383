"""The assessment page of the live case, with its monitor panel and handover tab."""
