-- A database of revision 0002, as commit 99a0f8c wrote it. Never change it.
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.audits (
    serial bigint NOT NULL,
    item text NOT NULL,
    at double precision NOT NULL,
    policy_version integer NOT NULL,
    answer text,
    error_bound double precision NOT NULL,
    verdict text NOT NULL
);
CREATE SEQUENCE public.audits_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audits_serial_seq OWNED BY public.audits.serial;
CREATE TABLE public.class_lists (
    id text NOT NULL,
    classes json NOT NULL
);
CREATE TABLE public.deliveries (
    result text NOT NULL,
    revision bigint NOT NULL,
    due double precision NOT NULL,
    attempts integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.feed (
    "position" bigint NOT NULL,
    result text NOT NULL,
    revision bigint NOT NULL
);
CREATE SEQUENCE public.feed_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.feed_position_seq OWNED BY public.feed."position";
CREATE TABLE public.images (
    digest text NOT NULL,
    size integer NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY public.images ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE public.items (
    id text NOT NULL,
    digest text NOT NULL,
    class_list text NOT NULL,
    size integer NOT NULL,
    state text NOT NULL,
    audit boolean NOT NULL,
    ticket bigint NOT NULL,
    place bigint,
    queued_at double precision,
    suggestions json NOT NULL,
    reason text,
    hardness double precision NOT NULL,
    reference text,
    lease text,
    holder text,
    leased_until double precision DEFAULT '0'::double precision NOT NULL,
    revision bigint,
    exported bigint
);
CREATE TABLE public.labels (
    revision bigint NOT NULL,
    item text NOT NULL,
    state text NOT NULL,
    label text,
    proposed text,
    who text NOT NULL,
    at double precision NOT NULL
);
CREATE SEQUENCE public.labels_revision_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.labels_revision_seq OWNED BY public.labels.revision;
CREATE TABLE public.policies (
    version integer NOT NULL,
    at timestamp with time zone NOT NULL,
    who text NOT NULL,
    action text NOT NULL,
    model text NOT NULL,
    bundle text NOT NULL,
    intent json NOT NULL,
    threshold double precision NOT NULL
);
CREATE TABLE public.results (
    id text NOT NULL,
    item text NOT NULL,
    reference text,
    at double precision NOT NULL,
    model text NOT NULL,
    policy_version integer NOT NULL,
    answer text,
    audit boolean NOT NULL,
    probability double precision NOT NULL
);
CREATE TABLE public.reviewers (
    name text NOT NULL,
    token_digest bytea NOT NULL,
    added_at double precision NOT NULL,
    revoked_at double precision
);
CREATE TABLE public.skips (
    item text NOT NULL,
    who text NOT NULL,
    at double precision NOT NULL
);
CREATE TABLE public.starts (
    id integer NOT NULL,
    model text NOT NULL,
    change json NOT NULL
);
CREATE SEQUENCE public.starts_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.starts_id_seq OWNED BY public.starts.id;
CREATE TABLE public.totals (
    id integer NOT NULL,
    tickets bigint DEFAULT '0'::bigint NOT NULL,
    waiting bigint DEFAULT '0'::bigint NOT NULL,
    waiting_bytes bigint DEFAULT '0'::bigint NOT NULL,
    audits bigint DEFAULT '0'::bigint NOT NULL,
    audit_bytes bigint DEFAULT '0'::bigint NOT NULL,
    labelled bigint DEFAULT '0'::bigint NOT NULL,
    expired bigint DEFAULT '0'::bigint NOT NULL,
    verdicts bigint DEFAULT '0'::bigint NOT NULL,
    verdicts_tested bigint DEFAULT '0'::bigint NOT NULL,
    alarm_after bigint DEFAULT '0'::bigint NOT NULL,
    alarm_since double precision,
    acknowledged_by text,
    acknowledged_at double precision
);
CREATE TABLE public.traffic (
    minute bigint NOT NULL,
    policy_version integer NOT NULL,
    since double precision NOT NULL,
    images bigint NOT NULL,
    rejected bigint NOT NULL
);
ALTER TABLE ONLY public.audits ALTER COLUMN serial SET DEFAULT nextval('public.audits_serial_seq'::regclass);
ALTER TABLE ONLY public.feed ALTER COLUMN "position" SET DEFAULT nextval('public.feed_position_seq'::regclass);
ALTER TABLE ONLY public.labels ALTER COLUMN revision SET DEFAULT nextval('public.labels_revision_seq'::regclass);
ALTER TABLE ONLY public.starts ALTER COLUMN id SET DEFAULT nextval('public.starts_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0002');
INSERT INTO public.audits VALUES (1, 'e74372d963c405652ae727508b606bce', 1735992098.3847454, 3, 'cat', 0.1, 'right');
INSERT INTO public.audits VALUES (2, 'f5db0b810835b6595661026e32c2de76', 1735992098.4181573, 3, 'cat', 0.1, 'wrong');
INSERT INTO public.audits VALUES (3, '1f0a777c0b629a2f727d24ca82f9fa04', 1735992098.4377267, 3, 'cat', 0.1, 'waiting');
INSERT INTO public.class_lists VALUES ('326de4bf0793bb58c3ea7866fa2e5712', '["cat", "dog", "bird"]');
INSERT INTO public.deliveries VALUES ('dc5353b645cb6e0c957431ed6f66a000', 0, 1735992098.9732888, 1);
INSERT INTO public.deliveries VALUES ('dc5353b645cb6e0c957431ed6f66a000', 5, 1735992099.0223994, 1);
INSERT INTO public.deliveries VALUES ('8c10172aee577928eceaa76399b5fe18', 6, 1735992099.1464183, 1);
INSERT INTO public.deliveries VALUES ('929e50fd036950fe77fade1c1377bb3e', 0, 1735992099.6507065, 2);
INSERT INTO public.deliveries VALUES ('6e5dbc089c2ced23080b0af2abe3e62c', 0, 1735992099.0223424, 1);
INSERT INTO public.deliveries VALUES ('3677fbb377a190338073d161fc491254', 7, 1735992099.3095932, 1);
INSERT INTO public.deliveries VALUES ('13095a1f4596457a13e460a0a16d3e2a', 8, 1735992099.5384054, 1);
INSERT INTO public.deliveries VALUES ('138072d88e4975fe79e571b239468692', 2, 1735992100.1157591, 2);
INSERT INTO public.deliveries VALUES ('138072d88e4975fe79e571b239468692', 0, 1735992099.8093843, 2);
INSERT INTO public.deliveries VALUES ('d11f581d22a026a73236b33dfa81e7aa', 0, 1735992098.9385703, 0);
INSERT INTO public.deliveries VALUES ('5ad47e060631b45bc7c0c46cabeec342', 3, 1735992100.4291203, 2);
INSERT INTO public.deliveries VALUES ('5ad47e060631b45bc7c0c46cabeec342', 0, 1735992100.1406631, 2);
INSERT INTO public.deliveries VALUES ('8c10172aee577928eceaa76399b5fe18', 0, 1735992100.8891757, 2);
INSERT INTO public.deliveries VALUES ('929e50fd036950fe77fade1c1377bb3e', 1, 1735992100.6423013, 2);
INSERT INTO public.deliveries VALUES ('5ad47e060631b45bc7c0c46cabeec342', 4, 1735992100.0060306, 2);
INSERT INTO public.feed VALUES (1, '929e50fd036950fe77fade1c1377bb3e', 1);
INSERT INTO public.feed VALUES (2, '138072d88e4975fe79e571b239468692', 2);
INSERT INTO public.feed VALUES (3, '5ad47e060631b45bc7c0c46cabeec342', 3);
INSERT INTO public.feed VALUES (4, '5ad47e060631b45bc7c0c46cabeec342', 4);
INSERT INTO public.feed VALUES (5, 'dc5353b645cb6e0c957431ed6f66a000', 5);
INSERT INTO public.feed VALUES (6, '8c10172aee577928eceaa76399b5fe18', 6);
INSERT INTO public.feed VALUES (7, '3677fbb377a190338073d161fc491254', 7);
INSERT INTO public.feed VALUES (8, '13095a1f4596457a13e460a0a16d3e2a', 8);
INSERT INTO public.images VALUES ('15654ebc3e3f50e8c53cff58b0a357bee3389e9c7f1fe8f009d7995ea858574f', 77, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae42608231');
INSERT INTO public.images VALUES ('37e93c46c1317dcc50f978ab7eef8bc79c124859766c8f5be9239e05507d1083', 77, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae42608232');
INSERT INTO public.images VALUES ('09ae50db0a50054c2985b83e8a8e973f1ad6e7b8f63b59af3ab451f0f64baf40', 77, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae42608233');
INSERT INTO public.images VALUES ('7cd9f288e23f431dbda11783d5d41742af42903a52c7363a1076dfafae64c8ad', 77, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae42608235');
INSERT INTO public.images VALUES ('eb7cc8bc9b6a9eab51301186959d028ad8906e4a788ba1f055db7f2cdc8e5645', 87, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394d262c00a98b00b0f5609003bba0054892e5fd50000000049454e44ae4260826175646974207269676874');
INSERT INTO public.images VALUES ('1eeb3544ffc2c903bd6d35f3db40b0b0adbdeba14cb3067391f13207e7deae38', 87, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394d262c00a98b00b0f5609003bba0054892e5fd50000000049454e44ae42608261756469742077726f6e67');
INSERT INTO public.images VALUES ('e22afbf8c8893e9aac34109c191d6d98d25a90c4667cb13ee55afbceb9da9789', 77, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394d262c00a98b00b0f5609003bba0054892e5fd50000000049454e44ae42608236');
INSERT INTO public.images VALUES ('440b1e1ad07a854ff8fb5a2e7bb489e529e582abf691b59d4100d49ee9ba8be6', 77, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae42608237');
INSERT INTO public.items VALUES ('b90ffaa180615657e01d652dd4caa0df', 'c41c24f772709f62e0a681204933fd46d1942080c14b9f3a88e7d6d5f4cc44af', '326de4bf0793bb58c3ea7866fa2e5712', 77, 'expired', false, 1, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'expired', NULL, NULL, 0, 1, NULL);
INSERT INTO public.items VALUES ('32051b3787e8c08280e16662734f0a38', '15654ebc3e3f50e8c53cff58b0a357bee3389e9c7f1fe8f009d7995ea858574f', '326de4bf0793bb58c3ea7866fa2e5712', 77, 'labelled', false, 2, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'exported', 'd1f97890e60bf1018a2f45c4367a5a0d', 'first', 0, 2, 2);
INSERT INTO public.items VALUES ('4bd7c9b3337122c390700da5a842348b', '7cd9f288e23f431dbda11783d5d41742af42903a52c7363a1076dfafae64c8ad', '326de4bf0793bb58c3ea7866fa2e5712', 77, 'queued', false, 6, 144115188075855879, 1735992098.0096886, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'skipped', 'ab1316ef13f67f2572e9b870b19d9e5d', 'first', 0, NULL, NULL);
INSERT INTO public.items VALUES ('10c7837dcead2ba8e1c0d4ab5875d00c', '37e93c46c1317dcc50f978ab7eef8bc79c124859766c8f5be9239e05507d1083', '326de4bf0793bb58c3ea7866fa2e5712', 77, 'labelled', false, 3, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'corrected', NULL, 'first', 0, 4, NULL);
INSERT INTO public.items VALUES ('7bf46c476667aaecb328d7eb6d677c43', '09ae50db0a50054c2985b83e8a8e973f1ad6e7b8f63b59af3ab451f0f64baf40', '326de4bf0793bb58c3ea7866fa2e5712', 77, 'labelled', false, 4, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'none of these', 'd38a411142189edf7f74c238b3d5d98c', 'first', 0, 5, NULL);
INSERT INTO public.items VALUES ('6baebf250f055934dcb8006f7bdbe26f', '834571afbae75f2080066715e4151192f3db424f0e187201ba30e7bc4431c403', '326de4bf0793bb58c3ea7866fa2e5712', 77, 'deleted', false, 5, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'deleted', NULL, NULL, 0, 6, NULL);
INSERT INTO public.items VALUES ('e74372d963c405652ae727508b606bce', 'eb7cc8bc9b6a9eab51301186959d028ad8906e4a788ba1f055db7f2cdc8e5645', '326de4bf0793bb58c3ea7866fa2e5712', 87, 'labelled', true, 8, NULL, NULL, '[{"label": "cat", "confidence": 0.9987272620201111}, {"label": "dog", "confidence": 0.0012710137525573373}, {"label": "bird", "confidence": 1.6175359860426397e-06}]', NULL, 0.10196078568696976, 'audit right', 'a3334ecb642d04e72c305eb7d20ccd58', 'first', 0, 7, NULL);
INSERT INTO public.items VALUES ('f5db0b810835b6595661026e32c2de76', '1eeb3544ffc2c903bd6d35f3db40b0b0adbdeba14cb3067391f13207e7deae38', '326de4bf0793bb58c3ea7866fa2e5712', 87, 'labelled', true, 9, NULL, NULL, '[{"label": "cat", "confidence": 0.9987272620201111}, {"label": "dog", "confidence": 0.0012710137525573373}, {"label": "bird", "confidence": 1.6175359860426397e-06}]', NULL, 0.10196078568696976, 'audit wrong', 'f4441376e244421e3344a0615b1c6bb5', 'first', 0, 8, NULL);
INSERT INTO public.items VALUES ('1f0a777c0b629a2f727d24ca82f9fa04', 'e22afbf8c8893e9aac34109c191d6d98d25a90c4667cb13ee55afbceb9da9789', '326de4bf0793bb58c3ea7866fa2e5712', 77, 'queued', true, 10, 10, 1735992098.4377267, '[{"label": "cat", "confidence": 0.9987272620201111}, {"label": "dog", "confidence": 0.0012710137525573373}, {"label": "bird", "confidence": 1.6175359860426397e-06}]', NULL, 0.10196078568696976, 'audit waiting', NULL, NULL, 0, NULL, NULL);
INSERT INTO public.items VALUES ('36de1b4090e4390f8d9b3fa181bd549f', '440b1e1ad07a854ff8fb5a2e7bb489e529e582abf691b59d4100d49ee9ba8be6', '326de4bf0793bb58c3ea7866fa2e5712', 77, 'queued', false, 11, 72057594037927947, 1735992098.9385703, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'queued', NULL, NULL, 0, NULL, NULL);
INSERT INTO public.labels VALUES (1, 'b90ffaa180615657e01d652dd4caa0df', 'expired', NULL, NULL, 'hpnet', 1735992097.6121488);
INSERT INTO public.labels VALUES (2, '32051b3787e8c08280e16662734f0a38', 'labelled', 'bird', NULL, 'first', 1735992097.716819);
INSERT INTO public.labels VALUES (3, '10c7837dcead2ba8e1c0d4ab5875d00c', 'labelled', 'cat', NULL, 'first', 1735992097.8279765);
INSERT INTO public.labels VALUES (4, '10c7837dcead2ba8e1c0d4ab5875d00c', 'labelled', 'bird', NULL, 'admin@127.0.0.1', 1735992097.8804438);
INSERT INTO public.labels VALUES (5, '7bf46c476667aaecb328d7eb6d677c43', 'labelled', NULL, 'fox', 'first', 1735992097.9285607);
INSERT INTO public.labels VALUES (6, '6baebf250f055934dcb8006f7bdbe26f', 'deleted', NULL, NULL, 'admin@127.0.0.1', 1735992097.9762406);
INSERT INTO public.labels VALUES (7, 'e74372d963c405652ae727508b606bce', 'labelled', 'cat', NULL, 'first', 1735992098.4071274);
INSERT INTO public.labels VALUES (8, 'f5db0b810835b6595661026e32c2de76', 'labelled', 'dog', NULL, 'first', 1735992098.4255204);
INSERT INTO public.policies VALUES (1, '2027-01-04 12:01:36.925158+00', 'server', 'start', '6733ec083400957d', 'bundle', '{"target_error": null, "reject_rate": 0.3, "threshold": null, "budget": 0.5}', 0.9999999403953552);
INSERT INTO public.policies VALUES (2, '2027-01-04 12:01:37.163789+00', 'admin@127.0.0.1', 'model', '6733ec083400957d', 'bundle', '{"target_error": null, "reject_rate": 0.3, "threshold": null, "budget": 0.5}', 0.9999999403953552);
INSERT INTO public.policies VALUES (3, '2027-01-04 12:01:37.191896+00', 'admin@127.0.0.1', 'policy', '6733ec083400957d', 'bundle', '{"target_error": 0.1, "reject_rate": null, "threshold": null, "budget": 0.5}', 0.9999999403953552);
INSERT INTO public.results VALUES ('929e50fd036950fe77fade1c1377bb3e', 'b90ffaa180615657e01d652dd4caa0df', 'expired', 1735992097.2087352, '6733ec083400957d', 3, NULL, false, 1);
INSERT INTO public.results VALUES ('138072d88e4975fe79e571b239468692', '32051b3787e8c08280e16662734f0a38', 'exported', 1735992097.6519911, '6733ec083400957d', 3, NULL, false, 1);
INSERT INTO public.results VALUES ('5ad47e060631b45bc7c0c46cabeec342', '10c7837dcead2ba8e1c0d4ab5875d00c', 'corrected', 1735992097.8106494, '6733ec083400957d', 3, NULL, false, 1);
INSERT INTO public.results VALUES ('dc5353b645cb6e0c957431ed6f66a000', '7bf46c476667aaecb328d7eb6d677c43', 'none of these', 1735992097.9083178, '6733ec083400957d', 3, NULL, false, 1);
INSERT INTO public.results VALUES ('8c10172aee577928eceaa76399b5fe18', '6baebf250f055934dcb8006f7bdbe26f', 'deleted', 1735992097.936977, '6733ec083400957d', 3, NULL, false, 1);
INSERT INTO public.results VALUES ('6e5dbc089c2ced23080b0af2abe3e62c', '4bd7c9b3337122c390700da5a842348b', 'skipped', 1735992098.0096886, '6733ec083400957d', 3, NULL, false, 1);
INSERT INTO public.results VALUES ('3677fbb377a190338073d161fc491254', 'e74372d963c405652ae727508b606bce', 'audit right', 1735992098.3847454, '6733ec083400957d', 3, 'cat', true, 1);
INSERT INTO public.results VALUES ('13095a1f4596457a13e460a0a16d3e2a', 'f5db0b810835b6595661026e32c2de76', 'audit wrong', 1735992098.4181573, '6733ec083400957d', 3, 'cat', true, 1);
INSERT INTO public.results VALUES ('a1aa088bcc0d86055031ba6377b461db', '1f0a777c0b629a2f727d24ca82f9fa04', 'audit waiting', 1735992098.4377267, '6733ec083400957d', 3, 'cat', true, 1);
INSERT INTO public.results VALUES ('d11f581d22a026a73236b33dfa81e7aa', '36de1b4090e4390f8d9b3fa181bd549f', 'queued', 1735992098.9385703, '6733ec083400957d', 3, NULL, false, 1);
INSERT INTO public.reviewers VALUES ('first', '\xab80f5c84ab27f10dbf0fda3bc89c82b45299f927bd33ed84f79cc7dcc23d325', 1735992097.0465848, NULL);
INSERT INTO public.reviewers VALUES ('second', '\xa38e179ef0059f4ca1acf87b63ed9c739259357d995656bef43a089648510b82', 1735992097.0707848, 1735992097.0890636);
INSERT INTO public.skips VALUES ('4bd7c9b3337122c390700da5a842348b', 'first', 1735992098.061844);
INSERT INTO public.starts VALUES (1, '6733ec083400957d', '{"target_error": null, "reject_rate": 0.3, "threshold": null, "budget": null}');
INSERT INTO public.totals VALUES (1, 11, 2, 154, 1, 77, 5, 1, 5, 5, 0, NULL, NULL, NULL);
INSERT INTO public.traffic VALUES (28933201, 3, 1735992098.3430429, 4, 1);
SELECT pg_catalog.setval('public.audits_serial_seq', 3, true);
SELECT pg_catalog.setval('public.feed_position_seq', 8, true);
SELECT pg_catalog.setval('public.labels_revision_seq', 8, true);
SELECT pg_catalog.setval('public.starts_id_seq', 1, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.audits
    ADD CONSTRAINT audits_pkey PRIMARY KEY (serial);
ALTER TABLE ONLY public.class_lists
    ADD CONSTRAINT class_lists_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (result, revision);
ALTER TABLE ONLY public.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT results_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.reviewers
    ADD CONSTRAINT reviewers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.reviewers
    ADD CONSTRAINT reviewers_token_digest_key UNIQUE (token_digest);
ALTER TABLE ONLY public.skips
    ADD CONSTRAINT skips_pkey PRIMARY KEY (item, who);
ALTER TABLE ONLY public.starts
    ADD CONSTRAINT starts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.traffic
    ADD CONSTRAINT traffic_pkey PRIMARY KEY (minute, policy_version);
CREATE INDEX ix_audits_at ON public.audits USING btree (at);
CREATE INDEX ix_audits_item ON public.audits USING btree (item);
CREATE INDEX ix_audits_policy_version ON public.audits USING btree (policy_version);
CREATE INDEX ix_deliveries_due ON public.deliveries USING btree (due);
CREATE INDEX ix_items_digest ON public.items USING btree (digest);
CREATE INDEX ix_items_place ON public.items USING btree (place);
CREATE INDEX ix_items_queued_at ON public.items USING btree (queued_at);
CREATE INDEX ix_labels_item ON public.labels USING btree (item);
CREATE INDEX ix_policies_model ON public.policies USING btree (model);
CREATE INDEX ix_results_item ON public.results USING btree (item);
