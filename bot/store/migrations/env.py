"""Alembic's entry point. Database.migrate supplies the connection and its transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="usher_version")
context.run_migrations()
