-- +goose Up

CREATE TABLE tarski.tombstones (
    time  bigint NOT NULL,
    name  bytea  PRIMARY KEY,
    actor bytea  NOT NULL
);

-- An index on time itself would keep every update of a busy lineage from staying in its page.
ALTER TABLE tarski.lineages ADD rested bigint GENERATED ALWAYS AS (CASE WHEN flags = 0 AND wake = 0 THEN time END) STORED;
CREATE INDEX lineages_resting ON tarski.lineages (rested, name) WHERE rested IS NOT NULL;

-- One row, which counts the collections begun. A chunk has the count of when it was last stored.
CREATE TABLE tarski.collection (epoch bigint NOT NULL);
INSERT INTO tarski.collection VALUES (0);
ALTER TABLE tarski.chunks ADD epoch bigint NOT NULL DEFAULT 0;

-- advance now also refuses to start a lineage that has a tombstone.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION tarski.advance(
    fenced bigint[], names bytea[], prev_heads bigint[], prev_hashes bytea[], heads bigint[], hashes bytea[],
    wakes bigint[], times bigint[], opens bigint[], flag_sets smallint[], programs bytea[], shards smallint[]
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
AS $$
DECLARE
    barred bytea[] := array(SELECT names[place] FROM unnest(fenced) AS place);
    landed bytea[];
    begun  bytea[];
BEGIN
    WITH w AS (
        SELECT unnest(names) AS name, unnest(prev_heads) AS prev_head, unnest(prev_hashes) AS prev_hash,
            unnest(heads) AS head, unnest(hashes) AS hash, unnest(wakes) AS wake, unnest(times) AS time,
            unnest(opens) AS open, unnest(flag_sets) AS flags, unnest(programs) AS program, unnest(shards) AS shard
    ), continued AS (
        UPDATE tarski.lineages l
        SET head = w.head, hash = w.hash, wake = w.wake, time = w.time, open = w.open, flags = w.flags, program = w.program
        FROM w WHERE w.prev_head > 0 AND w.name <> ALL (barred) AND l.name = w.name AND l.head = w.prev_head AND l.hash = w.prev_hash
        RETURNING l.name
    ), started AS (
        INSERT INTO tarski.lineages
        SELECT head, wake, time, open, flags, shard, name, hash, program FROM w WHERE prev_head = 0 AND name <> ALL (barred)
        ON CONFLICT DO NOTHING
        RETURNING name
    )
    SELECT array(SELECT name FROM continued), array(SELECT name FROM started) INTO landed, begun;

    -- A statement of its own, so that it sees a deletion that the insert had to wait for.
    IF cardinality(begun) > 0 THEN
        landed := landed || array(SELECT unnest(begun) EXCEPT SELECT name FROM tarski.tombstones WHERE name = ANY (begun));
    END IF;

    IF cardinality(landed) < cardinality(names) THEN
        RAISE 'another write came first' USING ERRCODE = 'TK001', DETAIL = (
            SELECT json_agg(place - 1) FROM unnest(names) WITH ORDINALITY AS n (name, place)
            WHERE name NOT IN (SELECT unnest(landed))
        );
    END IF;
END
$$;
-- +goose StatementEnd

-- bury puts tombstones in the place of lineages at the tips given, and raises TK001 as advance does. A name with
-- no lineage is first given an empty one, so that this and a commit that starts it wait for each other.
-- +goose StatementBegin
CREATE FUNCTION tarski.bury(
    fenced bigint[], names bytea[], heads bigint[], hashes bytea[], times bigint[], actors bytea[], prefixes bytea[]
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
AS $$
DECLARE
    barred bytea[] := array(SELECT names[place] FROM unnest(fenced) AS place);
    landed bytea[];
BEGIN
    INSERT INTO tarski.lineages
    SELECT 0, 0, 0, 0, 0, 0, name, hash, '' FROM unnest(names, heads, hashes) AS d (name, head, hash) WHERE head = 0
    ON CONFLICT DO NOTHING;

    WITH removed AS (
        DELETE FROM tarski.lineages l USING unnest(names, heads, hashes, times, actors) AS d (name, head, hash, time, actor)
        WHERE d.name <> ALL (barred) AND l.name = d.name AND l.head = d.head AND l.hash = d.hash
        RETURNING d.time, d.name, d.actor
    ), buried AS (
        INSERT INTO tarski.tombstones SELECT * FROM removed ON CONFLICT DO NOTHING RETURNING name
    )
    SELECT array(SELECT name FROM buried) INTO landed;

    IF cardinality(landed) < cardinality(names) THEN
        RAISE 'another write came first' USING ERRCODE = 'TK001', DETAIL = (
            SELECT json_agg(place - 1) FROM unnest(names) WITH ORDINALITY AS n (name, place)
            WHERE name NOT IN (SELECT unnest(landed))
        );
    END IF;

    DELETE FROM tarski.frames WHERE lineage = ANY (names);
    DELETE FROM tarski.entries USING unnest(prefixes) AS prefix WHERE key >= prefix AND key < prefix || '\xff'::bytea;
END
$$;
-- +goose StatementEnd

-- look_up is summaries, with a row at head 0 for each tombstone, whose actor is in the place of the program,
-- and one at head -1 for each name that has a frame beyond its summary, or frames and no summary.
-- +goose StatementBegin
CREATE FUNCTION tarski.look_up(names bytea[]) RETURNS SETOF tarski.lineages LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN QUERY SELECT * FROM tarski.lineages WHERE name = ANY (names) UNION ALL
        SELECT 0, 0, time, 0, 0::smallint, 0::smallint, name, '', actor, NULL FROM tarski.tombstones WHERE name = ANY (names) UNION ALL
        SELECT -1, 0, 0, 0, 0::smallint, 0::smallint, asked, '', '', NULL FROM unnest(names) AS asked, LATERAL (
            SELECT FROM tarski.frames
            WHERE lineage = asked AND first_head > coalesce((SELECT head FROM tarski.lineages WHERE name = asked), 0) LIMIT 1
        ) AS beyond;
END
$$;
-- +goose StatementEnd
