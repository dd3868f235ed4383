"""History flags in a crew's free-text notes, in Spanish or English.

`tokens` classifies words, `clauses` groups them, `grammar` accepts only plain statements,
`context` and `mentions` apply the surrounding clauses, and `flags` combines the results.
"""
