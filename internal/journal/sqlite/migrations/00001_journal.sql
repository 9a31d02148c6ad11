-- +goose Up

-- The log of every lineage, in order of commit. Ids count up without gaps and are never reused.
CREATE TABLE frames (
    id         INTEGER PRIMARY KEY,
    prev       INTEGER NOT NULL, -- the lineage's previous frame, or 0
    lineage    TEXT    NOT NULL,
    last_head  INTEGER NOT NULL,
    hash       BLOB    NOT NULL,
    status     BLOB    NOT NULL, -- the lineage's status once this frame had landed
    sum        INTEGER NOT NULL, -- CRC-32C of the columns above, but for prev
    version    INTEGER NOT NULL,
    first_head INTEGER NOT NULL,
    data       BLOB    NOT NULL  -- last, so that the rest is read without its overflow pages
) STRICT;

-- Each lineage's last frame among those up to indexed.frame. Later frames override it.
CREATE TABLE lineages (
    name    TEXT    PRIMARY KEY,
    frame   INTEGER NOT NULL,
    flags   INTEGER NOT NULL, -- 1 active, 2 open, 4 attention, 8 detached
    wake    INTEGER NOT NULL,
    sum     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Each holds whole rows, so that damage to an index also fails a checksum.
CREATE INDEX lineages_active    ON lineages (name, frame, flags, wake, sum) WHERE flags & 1;
CREATE INDEX lineages_open      ON lineages (name, frame, flags, wake, sum) WHERE flags & 2;
CREATE INDEX lineages_attention ON lineages (name, frame, flags, wake, sum) WHERE flags & 4;
CREATE INDEX lineages_waking    ON lineages (wake, name, frame, flags, sum) WHERE wake != 0;

-- One row. Its sum is that of a row of lineages with only a frame.
CREATE TABLE indexed (
    frame INTEGER NOT NULL,
    sum   INTEGER NOT NULL
) STRICT;
INSERT INTO indexed VALUES (0, 2324772522);

CREATE TABLE entries (
    key       TEXT    PRIMARY KEY,
    key_sum   INTEGER NOT NULL,
    value_sum INTEGER NOT NULL, -- of the key and the value
    value     BLOB    NOT NULL
) STRICT;

-- The pieces of blobs and large records. Their readers verify them against their ids.
CREATE TABLE chunks (
    id   BLOB PRIMARY KEY,
    data BLOB NOT NULL
) STRICT;
