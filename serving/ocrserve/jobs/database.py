"""The tables, their version, and transactions on them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sql
from sqlalchemy import BigInteger, Column, Connection, Double, Integer, LargeBinary, Table, Text
from sqlalchemy.exc import SQLAlchemyError

from ocrserve.errors import StoreError
from ocrserve.jobs.places import Place, unusable

SCHEMA_VERSION = 1
CONNECTION_WAIT_SECONDS = 10


class Json(sql.TypeDecorator[Any]):
    """Also for text from users: PostgreSQL takes no NUL, and neither store a lone surrogate."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: Any, dialect: sql.Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: Any, dialect: sql.Dialect) -> Any:
        return json.loads(value)


TABLES = sql.MetaData()
VERSION = Table("ocrserve_schema", TABLES, Column("version", Integer, primary_key=True, autoincrement=False))
JOBS = Table(
    "ocrserve_jobs",
    TABLES,
    Column("turn", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Text, unique=True),
    Column("state", Text, index=True),
    *(Column(name, Text) for name in ("task", "model", "format", "holder")),
    *(Column(name, Json) for name in ("owner", "source", "options", "head", "error")),
    *(Column(name, BigInteger) for name in ("version", "page_count", "pages_done", "deaths")),
    *(Column(name, BigInteger) for name in ("file_bytes", "result_bytes")),
    Column("password", LargeBinary),
    Column("created", Double),
    Column("held_until", Double),
    Column("expires", Double, index=True),
)


def _pieces(name: str) -> Table:
    job = Column("job", Text, sql.ForeignKey(JOBS.c.id, ondelete="CASCADE"), primary_key=True)
    return Table(name, TABLES, job, Column("number", Integer, primary_key=True), Column("content", LargeBinary))


CHUNKS, PAGES = _pieces("ocrserve_job_chunks"), _pieces("ocrserve_job_pages")
# The store's own clock, as those of two servers may differ.
NOW = sql.extract("epoch", sql.func.now())


class Database:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._engine = sql.create_engine(
            f"{place.dialect}://",
            creator=place.connect,
            poolclass=sql.QueuePool,
            pool_pre_ping=True,
            pool_timeout=CONNECTION_WAIT_SECONDS,
            hide_parameters=True,
        )
        self._checked = False

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                if not self._checked:
                    self._check(connection)
                yield connection
        except (SQLAlchemyError, OSError) as error:
            # It may come back as a new file or database.
            self._checked = False
            self._engine.dispose()
            # The lines after the first may quote a row.
            raise unusable(self._place, str(getattr(error, "orig", error)).partition("\n")[0]) from None

    @contextmanager
    def writing(self, *, alone: bool = False) -> Iterator[Connection]:
        """`alone` waits for every other such transaction, on any server."""
        with self.reading() as connection, self._transaction(connection, alone):
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, connection: Connection, alone: bool) -> Iterator[None]:
        with connection.begin():
            connection.exec_driver_sql(self._place.begin)
            if alone and self._place.take_turns:
                connection.exec_driver_sql(self._place.take_turns)
            yield

    def _check(self, connection: Connection) -> None:
        with self._transaction(connection, alone=True):
            if not sql.inspect(connection).has_table(VERSION.name):
                TABLES.create_all(connection)
                connection.execute(VERSION.insert().values(version=SCHEMA_VERSION))
            if (found := connection.scalar(sql.select(VERSION))) != SCHEMA_VERSION:
                raise StoreError(
                    f"The job store {self._place} has version {found}, and this release knows {SCHEMA_VERSION}. "
                    "Upgrade ocrserve, or give another --jobs."
                )
        self._checked = True
