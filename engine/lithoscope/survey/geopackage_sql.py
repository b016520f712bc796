"""The tables that OGC GeoPackage 1.2 prescribes, and the one in which QGIS keeps styles."""

NOW = "strftime('%Y-%m-%dT%H:%M:%fZ','now')"

# A GeoPackage of rasters alone may lack these.
FEATURE_TABLES = (
    """CREATE TABLE IF NOT EXISTS gpkg_geometry_columns (
        table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
        column_name TEXT NOT NULL,
        geometry_type_name TEXT NOT NULL,
        srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
        z TINYINT NOT NULL,
        m TINYINT NOT NULL,
        PRIMARY KEY (table_name, column_name))""",
    """CREATE TABLE IF NOT EXISTS gpkg_extensions (
        table_name TEXT,
        column_name TEXT,
        extension_name TEXT NOT NULL,
        definition TEXT NOT NULL,
        scope TEXT NOT NULL,
        UNIQUE (table_name, column_name, extension_name))""",
)

# A draft needs no journal: it is thrown away unless it is finished.
EMPTY_GEOPACKAGE = f"""
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA application_id = {int.from_bytes(b"GPKG")};
PRAGMA user_version = 10200;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL PRIMARY KEY,
    organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL,
    definition TEXT NOT NULL,
    description TEXT);
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY,
    data_type TEXT NOT NULL,
    identifier TEXT UNIQUE,
    description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT ({NOW}),
    min_x DOUBLE,
    min_y DOUBLE,
    max_x DOUBLE,
    max_y DOUBLE,
    srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
{";".join(FEATURE_TABLES)};
"""  # nosec B608

# The one system that GDAL, and so QGIS, reads as having no CRS at all.
UNDEFINED_SRS = 99999
UNDEFINED_SYSTEM = (
    "Undefined SRS",
    UNDEFINED_SRS,
    "GDAL",
    UNDEFINED_SRS,
    'LOCAL_CS["Undefined SRS",LOCAL_DATUM["unknown",32767],UNIT["unknown",0],'
    'AXIS["Easting",EAST],AXIS["Northing",NORTH]]',
)
LIST_SYSTEMS = """SELECT srs_id, organization, organization_coordsys_id, definition
    FROM gpkg_spatial_ref_sys"""
ADD_SYSTEM = """INSERT OR IGNORE INTO gpkg_spatial_ref_sys
    (srs_name, srs_id, organization, organization_coordsys_id, definition)
    VALUES (?, ?, ?, ?, ?)"""
ADD_CONTENTS = """INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id)
    VALUES (?1, ?2, ?1, ?3)"""
ADD_GEOMETRY_COLUMN = "INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', ?, ?, 0, 0)"
ADD_INDEX_EXTENSION = """INSERT INTO gpkg_extensions VALUES (?, 'geom', 'gpkg_rtree_index',
    'http://www.geopackage.org/spec120/#extension_rtree', 'write-only')"""
GROW_EXTENT = f"""UPDATE gpkg_contents SET last_change = {NOW},
    min_x = min(coalesce(min_x, ?1), ?1), min_y = min(coalesce(min_y, ?2), ?2),
    max_x = max(coalesce(max_x, ?3), ?3), max_y = max(coalesce(max_y, ?4), ?4)
    WHERE lower(table_name) = lower(?5)"""  # nosec B608

STYLES_TABLE = f"""CREATE TABLE layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
    f_table_catalog TEXT(256), f_table_schema TEXT(256), f_table_name TEXT(256),
    f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT, styleSLD TEXT,
    useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30),
    update_time DATETIME DEFAULT ({NOW}))"""
STYLE_FIELDS = (
    "f_table_catalog",
    "f_table_schema",
    "f_table_name",
    "f_geometry_column",
    "styleName",
    "styleQML",
    "description",
    "useAsDefault",
)


def spatial_index(layer: str) -> list[str]:
    """An R-tree, and the triggers that keep it true whichever program edits the layer."""
    if not layer.isidentifier():
        raise ValueError(f"{layer!r} is not a plain layer name.")
    index = f"rtree_{layer}_geom"
    placed = "(NEW.geom NOT NULL AND NOT ST_IsEmpty(NEW.geom))"
    remove = f"DELETE FROM {index} WHERE id = OLD.fid;"  # nosec B608
    add = f"""INSERT INTO {index} VALUES (NEW.fid,
        ST_MinX(NEW.geom), ST_MaxX(NEW.geom), ST_MinY(NEW.geom), ST_MaxY(NEW.geom));"""  # nosec B608
    triggers = {
        "insert": ("INSERT", placed, add),
        "update1": ("UPDATE OF geom", f"OLD.fid = NEW.fid AND {placed}", remove + add),
        "update2": ("UPDATE OF geom", f"OLD.fid = NEW.fid AND NOT {placed}", remove),
        "update3": ("UPDATE OF fid", f"OLD.fid != NEW.fid AND {placed}", remove + add),
        "update4": ("UPDATE OF fid", f"OLD.fid != NEW.fid AND NOT {placed}", remove),
        "delete": ("DELETE", "OLD.geom NOT NULL", remove),
    }
    return [
        f"CREATE VIRTUAL TABLE {index} USING rtree(id, minx, maxx, miny, maxy)",
        *(
            f'CREATE TRIGGER {index}_{name} AFTER {event} ON "{layer}" WHEN {when} BEGIN {body} END'
            for name, (event, when, body) in triggers.items()
        ),
    ]
