"""All SQL: tables, migrations and the two runners."""
