"""Making a wait's deadline come."""

from time import time

from sqlalchemy import update

from studio.store.tables import PAUSES


def let_the_time_come(database, pause_id):
    with database.write() as connection:
        connection.execute(update(PAUSES).where(PAUSES.c.id == pause_id).values(deadline=time()))
