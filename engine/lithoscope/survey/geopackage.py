"""GeoPackages through SQLite, so that a change to many layers is one transaction."""

import sqlite3
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from rasterio.crs import CRS

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import Geometries
from lithoscope.storage import cannot_write, staged_file
from lithoscope.survey import geopackage_sql as sql

# Magic, version, flags (little-endian, with an envelope), system, then x and y ranges.
HEADER = struct.Struct("<2sBBi4d")
ENVELOPE_BYTES = (0, 32, 48, 48, 64)
EMPTY_FLAG = 0b10000
UNDEFINED_SYSTEMS = (-1, 0, sql.UNDEFINED_SRS)
FIRST_CUSTOM_SYSTEM = 100_000
BUSY_SECONDS = 30


@dataclass(frozen=True)
class Table:
    """Rows as stored. `shapes` are flat, and None where a row has no geometry."""

    rowids: list[int]
    shapes: Geometries
    columns: dict[str, tuple[Any, ...]]

    def column(self, name: str) -> tuple[Any, ...]:
        """All None if another program dropped it."""
        return self.columns.get(name, (None,) * len(self.rowids))


class GeoPackage:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.execute = connection.execute
        self._connection = connection
        # The spatial index's triggers call these.
        connection.create_function("ST_IsEmpty", 1, lambda blob: blob and blob[3] & EMPTY_FLAG)
        for index, name in enumerate(("ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY")):
            connection.create_function(name, 1, lambda blob, at=index: _envelope(blob)[at])

    def has(self, table: str) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND lower(name) = lower(?)"
        return self.execute(query, [table]).fetchone() is not None

    def crs(self, layer: str) -> CRS | None:
        number = self._geometry(layer)[1]
        query = "SELECT definition FROM gpkg_spatial_ref_sys WHERE srs_id = ?"
        if number in UNDEFINED_SYSTEMS:
            return None
        return CRS.from_wkt(self.execute(query, [number]).fetchone()[0])

    def ensure_table(
        self, name: str, columns: Mapping[str, str], geometry: str = "", crs: CRS | None = None
    ) -> None:
        """Make the table, or add the columns that it lacks. `columns` gives each one's type."""
        table = quoted(name)
        if not self.has(name):
            shape = f", geom {geometry}" if geometry else ""
            key = "fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"
            listed = "".join(f", {quoted(column)} {kind}" for column, kind in columns.items())
            self.execute(f"CREATE TABLE {table} ({key}{shape}{listed})")
            self._register(name, geometry, crs)
        present = {row[1].lower() for row in self.execute(f"PRAGMA table_info({table})")}
        for column, kind in columns.items():
            if column.lower() not in present:
                self.execute(f"ALTER TABLE {table} ADD COLUMN {quoted(column)} {kind}")

    def read(self, name: str) -> Table:
        shape = self._geometry(name)[0]
        info = self.execute(f"PRAGMA table_info({quoted(name)})").fetchall()
        fields = [row[1] for row in info if not row[5] and row[1].lower() != shape.lower()]
        wanted = ", ".join(["rowid", quoted(shape) if shape else "NULL", *map(quoted, fields)])
        query = f"SELECT {wanted} FROM {quoted(name)} ORDER BY rowid"  # nosec B608
        rows = self.execute(query).fetchall()
        rowids, blobs, *values = zip(*rows, strict=True) if rows else [()] * (len(fields) + 2)
        shapes = shapely.from_wkb(np.array([_wkb(b) for b in blobs], object), on_invalid="fix")
        if shapely.has_z(shapes).any():
            shapes = shapely.force_2d(shapes)
        return Table(list(rowids), shapes, dict(zip(map(str.lower, fields), values, strict=True)))

    def insert(
        self, name: str, fields: Sequence[str], rows: Sequence[Sequence[Any]], shapes: Any = None
    ) -> None:
        fields, rows = self._with_shapes(name, fields, rows, shapes)
        listed, marks = ", ".join(map(quoted, fields)), ", ".join("?" * len(fields))
        query = f"INSERT INTO {quoted(name)} ({listed}) VALUES ({marks})"  # nosec B608
        self._connection.executemany(query, rows)

    def update(
        self,
        name: str,
        rowids: Sequence[int],
        fields: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shapes: Any = None,
    ) -> None:
        fields, rows = self._with_shapes(name, fields, rows, shapes)
        settings = ", ".join(f"{quoted(field)} = ?" for field in fields)
        self._connection.executemany(
            f"UPDATE {quoted(name)} SET {settings} WHERE rowid = ?",  # nosec B608
            [(*row, rowid) for row, rowid in zip(rows, rowids, strict=True)],
        )

    def delete(self, name: str, values: Sequence[Any], field: str = "rowid") -> None:
        query = f"DELETE FROM {quoted(name)} WHERE {field} = ?"  # nosec B608
        self._connection.executemany(query, [(value,) for value in values])

    def store_style(self, layer: str, name: str, qml: str, default: bool = True) -> None:
        """Add or renew a QGIS style, unless the user has changed it since."""
        if not self.has("layer_styles"):
            self.execute(sql.STYLES_TABLE)
            self._register("layer_styles", "", None)
        query = "SELECT rowid, styleName, styleQML, description, useAsDefault FROM layer_styles"
        stored = self.execute(f"{query} WHERE f_table_name = ?", [layer]).fetchall()
        for rowid, its_name, its_qml, description, _ in stored:
            if its_name == name:
                if description == _seal(its_qml):
                    fields = ("styleQML", "description")
                    self.update("layer_styles", [rowid], fields, [(qml, _seal(qml))])
                return
        default = default and not any(row[4] for row in stored)
        row = ("", "", layer, self._geometry(layer)[0], name, qml, _seal(qml), default)
        self.insert("layer_styles", sql.STYLE_FIELDS, [row])

    def _geometry(self, layer: str) -> tuple[str, int]:
        """The geometry's column, which other programs name otherwise, and its system."""
        query = "SELECT column_name, srs_id FROM gpkg_geometry_columns WHERE lower(table_name) = ?"
        return self.execute(query, [layer.lower()]).fetchone() or ("", 0)

    def _with_shapes(
        self, layer: str, fields: Sequence[str], rows: Sequence[Sequence[Any]], shapes: Any
    ) -> tuple[Sequence[str], Sequence[Sequence[Any]]]:
        if shapes is None or not len(rows):
            return fields, rows
        column, system = self._geometry(layer)
        bounds = shapely.bounds(shapes)
        extent = (*bounds[:, :2].min(axis=0), *bounds[:, 2:].max(axis=0))
        self.execute(sql.GROW_EXTENT, [*map(float, extent), layer])
        blobs = (
            HEADER.pack(b"GP", 0, 0b11, system, west, east, south, north) + wkb
            for (west, south, east, north), wkb in zip(
                bounds.tolist(), shapely.to_wkb(shapes), strict=True
            )
        )
        return [*fields, column], [(*row, blob) for row, blob in zip(rows, blobs, strict=True)]

    def _register(self, name: str, geometry: str, crs: CRS | None) -> None:
        system = self._system(crs) if geometry else None
        self.execute(sql.ADD_CONTENTS, [name, "features" if geometry else "attributes", system])
        if geometry:
            for statement in sql.spatial_index(name):
                self.execute(statement)
            self.execute(sql.ADD_GEOMETRY_COLUMN, [name, geometry, system])
            self.execute(sql.ADD_INDEX_EXTENSION, [name])

    def _system(self, crs: CRS | None) -> int:
        if crs is None:
            self.execute(sql.ADD_SYSTEM, sql.UNDEFINED_SYSTEM)
            return sql.UNDEFINED_SRS
        wkt = crs.to_wkt()
        code = crs.to_epsg(confidence_threshold=100)
        listed = self.execute(sql.LIST_SYSTEMS).fetchall()
        for number, organization, its_code, definition in listed:
            if definition == wkt or (organization.upper(), its_code) == ("EPSG", code):
                return number
        taken = {row[0] for row in listed}
        number = code if code and code not in taken else max(FIRST_CUSTOM_SYSTEM, max(taken) + 1)
        name = wkt.split('"')[1]
        self.execute(
            sql.ADD_SYSTEM, [name, number, "EPSG" if code else "NONE", code or number, wkt]
        )
        return number


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _seal(qml: str | None) -> str:
    return f"Lithoscope style {zlib.crc32((qml or '').encode()):08x}"


def _wkb(blob: bytes | None) -> bytes | None:
    return blob[8 + ENVELOPE_BYTES[blob[3] >> 1 & 0b111] :] if blob else None


def _envelope(blob: bytes) -> tuple[float, ...]:
    if blob[3] & 0b1110:
        return struct.unpack_from("<4d" if blob[3] & 1 else ">4d", blob, 8)
    west, south, east, north = shapely.from_wkb(_wkb(blob)).bounds
    return west, east, south, north


@contextmanager
def new_geopackage(path: Path) -> Iterator[GeoPackage]:
    """An empty GeoPackage, which replaces `path` only if the block succeeds."""
    with staged_file(path) as draft:
        try:
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.executescript(sql.EMPTY_GEOPACKAGE + "BEGIN;")
                package = GeoPackage(connection)
                wgs84 = ["WGS 84", 4326, "EPSG", 4326, CRS.from_epsg(4326).to_wkt()]
                package.execute(sql.ADD_SYSTEM, wgs84)
                yield package
                connection.commit()
        except sqlite3.OperationalError as error:
            raise cannot_write(path, str(error)) from error
        # SQLite would replay the log of an earlier file of this name into the new one.
        for ending in ("-wal", "-shm", "-journal"):
            path.with_name(path.name + ending).unlink(missing_ok=True)


@contextmanager
def open_geopackage(path: Path, write: bool = False) -> Iterator[GeoPackage]:
    """One transaction on a file that QGIS may have open. Changes last if the block succeeds."""
    if not path.is_file():
        raise LithoscopeError(f"{path} does not exist or is not a file. Check the path.")
    try:
        with closing(sqlite3.connect(path, BUSY_SECONDS, isolation_level=None)) as connection:
            # Nothing reaches the file before the commit, so a killed run leaves it untouched.
            connection.execute("PRAGMA cache_spill = OFF")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            package = GeoPackage(connection)
            if not package.has("gpkg_contents"):
                raise sqlite3.DatabaseError("it is another kind of database")
            if write:
                for statement in sql.FEATURE_TABLES:
                    package.execute(statement)
            yield package
            connection.commit()
    except (sqlite3.DatabaseError, shapely.errors.GEOSException) as error:
        if write and isinstance(error, sqlite3.OperationalError):
            raise cannot_write(path, str(error)) from error
        raise LithoscopeError(
            f"{path} could not be read as a GeoPackage ({error}). Choose another file."
        ) from error
