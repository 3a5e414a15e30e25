-- A migration that has been released never changes: add the next number instead.

CREATE TABLE meta (key text PRIMARY KEY, value text NOT NULL);

-- Narrow, so that a filter with no index still reads a million rows quickly.
CREATE TABLE cases (
    case_id text COLLATE "C" PRIMARY KEY, robot_id text COLLATE "C" NOT NULL,
    wall_time float8 NOT NULL, bucket text COLLATE "C" NOT NULL, version text COLLATE "C" NOT NULL,
    task text, task_id text COLLATE "C", work_order text, phase text, code text NOT NULL, outcome text,
    cause text, severity text, replay text, note text, pinned boolean NOT NULL DEFAULT false
);
CREATE INDEX ON cases (wall_time);
CREATE INDEX ON cases (robot_id, wall_time);
CREATE INDEX ON cases (bucket, wall_time);
CREATE INDEX ON cases (code, wall_time);
CREATE INDEX ON cases (task_id);
CREATE INDEX ON cases (work_order);

CREATE TABLE case_details (
    case_id text COLLATE "C" PRIMARY KEY REFERENCES cases ON DELETE CASCADE, robot_id text NOT NULL,
    signature text NOT NULL, body jsonb NOT NULL, files jsonb NOT NULL
);
CREATE TABLE labels (
    case_id text COLLATE "C" REFERENCES cases ON DELETE CASCADE, robot_id text NOT NULL,
    digest text, wall_time float8 NOT NULL, body jsonb NOT NULL, PRIMARY KEY (case_id, digest)
);

-- The count of cases by bucket, version and robot. An empty version stands for none.
CREATE TABLE cells (
    bucket text COLLATE "C", version text COLLATE "C", robot_id text COLLATE "C", count bigint NOT NULL,
    first float8 NOT NULL, last float8 NOT NULL, PRIMARY KEY (bucket, version, robot_id)
);
CREATE TABLE attempts (
    robot_id text, version text, task text, phase text, count bigint NOT NULL, first float8 NOT NULL,
    PRIMARY KEY (robot_id, version, task, phase)
);
CREATE TABLE events (
    robot_id text, id text, wall_time float8 NOT NULL, type text NOT NULL, source text NOT NULL,
    code text, task text, task_id text COLLATE "C", phase text, version text, body jsonb NOT NULL,
    PRIMARY KEY (robot_id, id)
);
CREATE INDEX ON events (wall_time);
CREATE INDEX ON events (task_id);
CREATE INDEX ON events (code, wall_time);
CREATE TABLE episodes (
    robot_id text, task_id text COLLATE "C", wall_time float8 NOT NULL, task text NOT NULL,
    work_order text, version text, outcome text NOT NULL, body jsonb NOT NULL,
    PRIMARY KEY (robot_id, task_id)
);
CREATE INDEX ON episodes (wall_time);
CREATE TABLE takeovers (
    robot_id text, id text, wall_time float8 NOT NULL, body jsonb NOT NULL, PRIMARY KEY (robot_id, id)
);
CREATE TABLE lessons (
    robot_id text, id text, task text NOT NULL, phase text NOT NULL, code text NOT NULL,
    terms text[] NOT NULL, body jsonb NOT NULL, PRIMARY KEY (id, robot_id)
);
CREATE INDEX ON lessons (task);
CREATE INDEX ON lessons USING gin (terms);

-- How far each robot has come. It moves in the transaction that brings the rows.
CREATE TABLE cursors (robot_id text, name text, value jsonb NOT NULL, PRIMARY KEY (robot_id, name));

-- These run as the owner, so that a robot needs no right to change `cases` or `cells`.
CREATE FUNCTION count_cases() RETURNS trigger SECURITY DEFINER SET search_path = memory_layer, pg_temp AS $$
BEGIN
    INSERT INTO cells
    SELECT bucket, version, robot_id, count(*), min(wall_time), max(wall_time) FROM added GROUP BY 1, 2, 3
    ON CONFLICT (bucket, version, robot_id) DO UPDATE SET count = cells.count + excluded.count,
        first = least(cells.first, excluded.first), last = greatest(cells.last, excluded.last);
    RETURN NULL;
END $$ LANGUAGE plpgsql;
CREATE TRIGGER counted AFTER INSERT ON cases REFERENCING NEW TABLE AS added EXECUTE FUNCTION count_cases();

CREATE FUNCTION recount_cases() RETURNS trigger SECURITY DEFINER SET search_path = memory_layer, pg_temp AS $$
BEGIN
    DELETE FROM cells WHERE (bucket, version, robot_id) IN (SELECT bucket, version, robot_id FROM gone);
    INSERT INTO cells
    SELECT bucket, version, robot_id, count(*), min(wall_time), max(wall_time) FROM cases
    WHERE (bucket, version, robot_id) IN (SELECT bucket, version, robot_id FROM gone) GROUP BY 1, 2, 3;
    RETURN NULL;
END $$ LANGUAGE plpgsql;
CREATE TRIGGER recounted AFTER DELETE ON cases REFERENCING OLD TABLE AS gone EXECUTE FUNCTION recount_cases();

CREATE FUNCTION apply_labels() RETURNS trigger SECURITY DEFINER SET search_path = memory_layer, pg_temp AS $$
DECLARE latest jsonb;
BEGIN
    PERFORM FROM cases WHERE case_id = NEW.case_id AND robot_id = NEW.robot_id FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE insufficient_privilege USING MESSAGE = 'the case belongs to another robot';
    END IF;
    SELECT jsonb_object_agg(key, value ORDER BY wall_time) INTO latest
    FROM labels, jsonb_each(body) WHERE case_id = NEW.case_id;
    UPDATE cases SET cause = latest->>'cause', severity = latest->>'severity', replay = latest->>'replay',
        note = latest->>'note', pinned = coalesce((latest->>'pinned')::boolean, false)
    WHERE case_id = NEW.case_id;
    RETURN NULL;
END $$ LANGUAGE plpgsql;
CREATE TRIGGER labelled AFTER INSERT ON labels FOR EACH ROW EXECUTE FUNCTION apply_labels();

CREATE FUNCTION apply_outcome() RETURNS trigger SECURITY DEFINER SET search_path = memory_layer, pg_temp AS $$
BEGIN
    UPDATE cases SET outcome = NEW.outcome WHERE task_id = NEW.task_id AND robot_id = NEW.robot_id;
    RETURN NULL;
END $$ LANGUAGE plpgsql;
CREATE TRIGGER ended AFTER INSERT ON episodes FOR EACH ROW EXECUTE FUNCTION apply_outcome();

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA memory_layer FROM PUBLIC;
