-- The robots' counts, for statistics. memory_layer/stats/rows.py describes the columns.

CREATE TABLE run_counts (
    run text COLLATE "C", task_id text COLLATE "C", task text COLLATE "C", version text COLLATE "C",
    robot_id text COLLATE "C", work_order text, wall_time float8 NOT NULL,
    phase text COLLATE "C", outcome text, attempts bigint NOT NULL, runs bigint NOT NULL,
    succeeded bigint NOT NULL, first_try int NOT NULL, failures bigint NOT NULL,
    taken_over int NOT NULL, working_ms bigint NOT NULL, cycle_ms bigint,
    PRIMARY KEY (robot_id, run, phase)
);
CREATE INDEX ON run_counts (phase, wall_time);
CREATE TABLE failure_counts (
    run text COLLATE "C" NOT NULL, task_id text COLLATE "C", task text COLLATE "C", version text COLLATE "C",
    robot_id text COLLATE "C", work_order text, wall_time float8 NOT NULL,
    id text COLLATE "C", signature text COLLATE "C" NOT NULL, phase text COLLATE "C", code text NOT NULL,
    of_attempt int NOT NULL, count bigint NOT NULL, first float8 NOT NULL, last float8 NOT NULL,
    PRIMARY KEY (robot_id, id)
);
CREATE TABLE takeover_counts (
    run text COLLATE "C", task_id text COLLATE "C", task text COLLATE "C", version text COLLATE "C",
    robot_id text COLLATE "C", work_order text, wall_time float8 NOT NULL,
    id text COLLATE "C", phase text COLLATE "C", began float8 NOT NULL, seconds float8,
    PRIMARY KEY (robot_id, id, run)
);

-- Each role gets the rights that it has on `attempts`, so that none needs its grant again.
DO $$
DECLARE name text; own record;
BEGIN
    FOREACH name IN ARRAY ARRAY['run_counts', 'failure_counts', 'takeover_counts'] LOOP
        FOR own IN SELECT grantee::regrole AS role, privilege_type FROM pg_class, aclexplode(relacl)
            WHERE oid = 'attempts'::regclass AND grantee NOT IN (0, relowner) LOOP
            EXECUTE format('GRANT %s ON %I TO %s', own.privilege_type, name, own.role);
        END LOOP;
        FOR own IN SELECT * FROM pg_policies WHERE schemaname = 'memory_layer' AND tablename = 'attempts' LOOP
            EXECUTE format('CREATE POLICY %I ON %I TO %I USING (%s)', own.policyname, name, own.roles[1], own.qual);
        END LOOP;
    END LOOP;
END $$;
