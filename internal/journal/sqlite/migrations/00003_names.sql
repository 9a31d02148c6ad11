-- +goose Up

-- A second record of the names in lineages and tombstones, by which a lost row is told from a new name.
-- Rows are only added. Each has the first 8 bytes of the SHA-256 of some names.
CREATE TABLE names (
    id     INTEGER PRIMARY KEY,
    hashes BLOB    NOT NULL
) STRICT;

-- The same hashes, grouped for looking one up. A block is used only if it is what names says it should be.
CREATE TABLE name_blocks (
    id     INTEGER PRIMARY KEY,
    hashes BLOB    NOT NULL
) STRICT;

-- The CRC-32C of all the hashes in names, or -1 if those of an older store have yet to be listed.
ALTER TABLE indexed ADD COLUMN names_sum INTEGER NOT NULL DEFAULT -1;
UPDATE indexed SET names_sum = 0 WHERE frame = 0 AND NOT EXISTS (SELECT 1 FROM tombstones);
