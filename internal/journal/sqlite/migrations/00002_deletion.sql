-- +goose Up

-- From here on, frames up to indexed.frame may have gaps. Those after it have none, and no id is reused.

CREATE TABLE tombstones (
    name  TEXT    PRIMARY KEY,
    time  INTEGER NOT NULL,
    actor TEXT    NOT NULL,
    sum   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The last frame still stored of each deleted lineage that was too long to remove in one transaction.
CREATE TABLE remains (
    frame   INTEGER PRIMARY KEY,
    lineage TEXT    NOT NULL
) STRICT;
