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
    shard   smallint NOT NULL,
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

CREATE TABLE tarski.members (
    id      bigint      PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    count   bigint      NOT NULL DEFAULT 0,
    beat_at timestamptz NOT NULL DEFAULT now(),
    note    bytea
);

CREATE TABLE tarski.shards (
    shard smallint PRIMARY KEY CHECK (shard BETWEEN 0 AND 255),
    owner bigint   NOT NULL DEFAULT 0,
    epoch bigint   NOT NULL DEFAULT 0,
    note  bytea
);
INSERT INTO tarski.shards SELECT generate_series(0, 255);

-- Functions keep their plans in the server's session, which a pooler does not disturb. Their settings
-- rule out the plans that suit a table only while it is nearly empty.

-- stale returns the places, from 1, of the leases that have ended. The others cannot end before the transaction does.
-- +goose StatementBegin
CREATE FUNCTION tarski.stale(numbers smallint[], epochs bigint[]) RETURNS bigint[] LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN array(
        SELECT place FROM unnest(numbers, epochs) WITH ORDINALITY AS lease (shard, epoch, place)
        WHERE (shard, epoch) NOT IN (SELECT shard, epoch FROM tarski.shards WHERE shard = ANY (numbers) ORDER BY shard FOR SHARE)
    );
END
$$;
-- +goose StatementEnd

-- advance moves each lineage on from the tip given, or raises TK001 with the places, from 0, of those that are elsewhere or fenced.
-- +goose StatementBegin
CREATE FUNCTION tarski.advance(
    fenced bigint[], names bytea[], prev_heads bigint[], prev_hashes bytea[], heads bigint[], hashes bytea[],
    wakes bigint[], times bigint[], opens bigint[], flag_sets smallint[], programs bytea[], shards smallint[]
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
AS $$
DECLARE
    barred bytea[] := array(SELECT names[place] FROM unnest(fenced) AS place);
    landed bytea[];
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

-- frames_between returns in order the frames that start within a range of heads, and stops once they reach 1 MiB,
-- counting 1 KiB more for each.
-- +goose StatementBegin
CREATE FUNCTION tarski.frames_between(name bytea, after bigint, through bigint) RETURNS SETOF tarski.frames LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    frame tarski.frames;
    size bigint := 0;
BEGIN
    FOR frame IN SELECT * FROM tarski.frames WHERE lineage = name AND first_head > after AND first_head <= through ORDER BY first_head LOOP
        RETURN NEXT frame;
        size := size + length(frame.data) + 1024;
        EXIT WHEN size >= 1 << 20;
    END LOOP;
END
$$;
-- +goose StatementEnd
