"""Plain SQL, for looking behind the store."""

from sqlalchemy import text


def run(connection, sql):
    return connection.execute(text(sql))
