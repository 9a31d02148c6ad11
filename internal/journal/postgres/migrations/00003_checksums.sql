-- +goose Up

-- The database computes each checksum, so the nodes of an earlier release that are still running write them too.
-- A commit locks its shards before it calls advance. So none that began under the old advance ends after this.
LOCK TABLE tarski.shards IN EXCLUSIVE MODE;

-- +goose StatementBegin
CREATE FUNCTION tarski.summary_sum(
    head bigint, wake bigint, moment bigint, open bigint, flags smallint, shard smallint, name bytea, hash bytea, program bytea
) RETURNS bytea LANGUAGE sql IMMUTABLE
AS $$
    SELECT substr(sha256(
        int8send(head) || int8send(wake) || int8send(moment) || int8send(open) || int2send(flags) || int2send(shard)
        || name || '\x00'::bytea || hash || program
    ), 1, 8)
$$;
-- +goose StatementEnd

-- It is generated only to fill it in one pass. From then on advance sets it, so a change by other means shows.
ALTER TABLE tarski.lineages ADD sum bytea NOT NULL
    GENERATED ALWAYS AS (tarski.summary_sum(head, wake, time, open, flags, shard, name, hash, program)) STORED;
ALTER TABLE tarski.lineages ALTER sum DROP EXPRESSION;
ALTER TABLE tarski.lineages ALTER sum SET DEFAULT '';

-- It is that of the row which look_up makes of a tombstone.
ALTER TABLE tarski.tombstones ADD sum bytea
    GENERATED ALWAYS AS (tarski.summary_sum(0, 0, time, 0, 0::smallint, 0::smallint, name, '', actor)) STORED;

ALTER TABLE tarski.entries ADD sum bytea GENERATED ALWAYS AS (substr(sha256(key || '\x00'::bytea || value), 1, 8)) STORED;

-- advance now also sets the checksum.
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
        SET head = w.head, hash = w.hash, wake = w.wake, time = w.time, open = w.open, flags = w.flags, program = w.program,
            sum = tarski.summary_sum(w.head, w.wake, w.time, w.open, w.flags, w.shard, w.name, w.hash, w.program)
        FROM w WHERE w.prev_head > 0 AND w.name <> ALL (barred) AND l.name = w.name AND l.head = w.prev_head AND l.hash = w.prev_hash
        RETURNING l.name
    ), started AS (
        INSERT INTO tarski.lineages (head, wake, time, open, flags, shard, name, hash, program, sum)
        SELECT head, wake, time, open, flags, shard, name, hash, program,
            tarski.summary_sum(head, wake, time, open, flags, shard, name, hash, program)
        FROM w WHERE prev_head = 0 AND name <> ALL (barred)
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

-- look_up now also has the checksum.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION tarski.look_up(names bytea[]) RETURNS SETOF tarski.lineages LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN QUERY SELECT * FROM tarski.lineages WHERE name = ANY (names) UNION ALL
        SELECT 0, 0, time, 0, 0::smallint, 0::smallint, name, '', actor, NULL, sum FROM tarski.tombstones WHERE name = ANY (names) UNION ALL
        SELECT -1, 0, 0, 0, 0::smallint, 0::smallint, asked, '', '', NULL, '' FROM unnest(names) AS asked, LATERAL (
            SELECT FROM tarski.frames
            WHERE lineage = asked AND first_head > coalesce((SELECT head FROM tarski.lineages WHERE name = asked), 0) LIMIT 1
        ) AS beyond;
END
$$;
-- +goose StatementEnd
