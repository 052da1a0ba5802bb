"""Plain records that every stage shares. Imports nothing else of diag's."""
