-- +goose Up

-- Names and keys are bytea, so that they sort by their bytes whatever the database's encoding and collation.

CREATE TABLE tarski.frames (
    first_head bigint   NOT NULL,
    last_head  bigint   NOT NULL,
    version    smallint NOT NULL,
    lineage    bytea    NOT NULL,
    hash       bytea    NOT NULL,
    data       bytea    NOT NULL,
    PRIMARY KEY (lineage, first_head)
);

-- Each lineage's summary. The spare room lets most updates stay in their page.
CREATE TABLE tarski.lineages (
    head    bigint   NOT NULL,
    wake    bigint   NOT NULL,
    time    bigint   NOT NULL,
    open    bigint   NOT NULL,
    flags   smallint NOT NULL, -- 1 active, 2 open, 4 attention, 8 detached
    name    bytea    PRIMARY KEY,
    hash    bytea    NOT NULL,
    program bytea    NOT NULL
) WITH (fillfactor = 80);

CREATE INDEX lineages_busy      ON tarski.lineages (name)       WHERE flags & 3 <> 0;
CREATE INDEX lineages_attention ON tarski.lineages (name)       WHERE flags & 4 <> 0;
CREATE INDEX lineages_waking    ON tarski.lineages (wake, name) WHERE wake <> 0;

CREATE TABLE tarski.entries (
    key   bytea PRIMARY KEY,
    value bytea NOT NULL
);

-- The pieces of blobs and large records. They come compressed, and their readers verify them.
CREATE TABLE tarski.chunks (
    id   bytea PRIMARY KEY,
    data bytea NOT NULL
);
ALTER TABLE tarski.chunks ALTER data SET STORAGE EXTERNAL;

-- Functions keep their plans in the server's session, which a pooler does not disturb. Their settings
-- rule out the plans that suit a table only while it is nearly empty.

-- advance moves each lineage on from the tip given, or raises TK001 with the places of those that are elsewhere.
-- +goose StatementBegin
CREATE FUNCTION tarski.advance(
    names bytea[], prev_heads bigint[], prev_hashes bytea[], heads bigint[], hashes bytea[],
    wakes bigint[], times bigint[], opens bigint[], flag_sets smallint[], programs bytea[]
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
AS $$
DECLARE
    landed bytea[];
BEGIN
    WITH w AS (
        SELECT unnest(names) AS name, unnest(prev_heads) AS prev_head, unnest(prev_hashes) AS prev_hash,
            unnest(heads) AS head, unnest(hashes) AS hash, unnest(wakes) AS wake, unnest(times) AS time,
            unnest(opens) AS open, unnest(flag_sets) AS flags, unnest(programs) AS program
    ), continued AS (
        UPDATE tarski.lineages l
        SET head = w.head, hash = w.hash, wake = w.wake, time = w.time, open = w.open, flags = w.flags, program = w.program
        FROM w WHERE w.prev_head > 0 AND l.name = w.name AND l.head = w.prev_head AND l.hash = w.prev_hash
        RETURNING l.name
    ), started AS (
        INSERT INTO tarski.lineages
        SELECT head, wake, time, open, flags, name, hash, program FROM w WHERE prev_head = 0
        ON CONFLICT DO NOTHING
        RETURNING name
    )
    SELECT array(SELECT name FROM continued UNION ALL SELECT name FROM started) INTO landed;

    IF cardinality(landed) < cardinality(names) THEN
        RAISE 'another write came first' USING ERRCODE = 'TK001', DETAIL = (
            SELECT json_agg(place - 1) FROM unnest(names) WITH ORDINALITY AS n (name, place)
            WHERE name NOT IN (SELECT unnest(landed))
        );
    END IF;
END
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION tarski.add_frames(
    firsts bigint[], lasts bigint[], versions smallint[], names bytea[], hashes bytea[], datas bytea[]
) RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    INSERT INTO tarski.frames SELECT unnest(firsts), unnest(lasts), unnest(versions), unnest(names), unnest(hashes), unnest(datas);
END
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION tarski.summaries(names bytea[]) RETURNS SETOF tarski.lineages LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN QUERY SELECT * FROM tarski.lineages WHERE name = ANY (names);
END
$$;
-- +goose StatementEnd
