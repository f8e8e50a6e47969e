-- A database of revision 0006, as commit a14ec1a wrote it. Never change it.
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.announcements (
    item text NOT NULL,
    revision bigint NOT NULL,
    ticket bigint NOT NULL,
    reached text NOT NULL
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
    exported bigint,
    repeats bigint DEFAULT '0'::bigint NOT NULL,
    repeats_day bigint DEFAULT '0'::bigint NOT NULL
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
CREATE TABLE public.learner (
    id integer NOT NULL,
    holder text,
    until double precision NOT NULL,
    fault text,
    adopted json NOT NULL
);
CREATE TABLE public.policies (
    version integer NOT NULL,
    at timestamp with time zone NOT NULL,
    who text NOT NULL,
    action text NOT NULL,
    model text NOT NULL,
    bundle text NOT NULL,
    intent json NOT NULL,
    threshold double precision NOT NULL,
    "precision" text,
    resolved json DEFAULT '{}'::json NOT NULL,
    pinned json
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
    probability double precision NOT NULL,
    ticket bigint DEFAULT '0'::bigint NOT NULL
);
CREATE TABLE public.reviewers (
    name text NOT NULL,
    token_digest bytea NOT NULL,
    added_at double precision NOT NULL,
    revoked_at double precision
);
CREATE TABLE public.rounds (
    number integer NOT NULL,
    at double precision NOT NULL,
    seconds double precision NOT NULL,
    outcome text NOT NULL,
    version integer NOT NULL,
    draws_after bigint NOT NULL,
    intent json NOT NULL,
    classes json NOT NULL,
    labels bigint NOT NULL,
    due bigint NOT NULL,
    needed bigint,
    bundle text,
    coverage double precision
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
    acknowledged_at double precision,
    audits_exported bigint DEFAULT '0'::bigint NOT NULL,
    audits_purged bigint DEFAULT '0'::bigint NOT NULL,
    draws_after bigint DEFAULT '0'::bigint NOT NULL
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
INSERT INTO public.alembic_version VALUES ('0006');
INSERT INTO public.announcements VALUES ('e72b78118f14af9d1f3a0a203a5e619e', 7, 14, '3b552eb6d74f83d840a6fb1e32cfa846');
INSERT INTO public.audits VALUES (1, 'e74372d963c405652ae727508b606bce', 1736002867.4348075, 3, 'cat', 0.1, 'right');
INSERT INTO public.audits VALUES (2, 'f5db0b810835b6595661026e32c2de76', 1736002867.5894246, 3, 'cat', 0.1, 'wrong');
INSERT INTO public.audits VALUES (3, 'e33aca0257ef6ec0a0f1225d67b12cf5', 1736002867.730711, 3, 'cat', 0.1, 'right');
INSERT INTO public.audits VALUES (4, '17274ea9f2da6bb0cef973e05d4a4a08', 1736002867.857277, 3, 'cat', 0.1, 'waiting');
INSERT INTO public.class_lists VALUES ('326de4bf0793bb58c3ea7866fa2e5712', '["cat", "dog", "bird"]');
INSERT INTO public.deliveries VALUES ('1477eded1faf0aa81474b0c4e45eaba5', 0, 1736002869.1253805, 2);
INSERT INTO public.deliveries VALUES ('1477eded1faf0aa81474b0c4e45eaba5', 1, 1736002869.169507, 2);
INSERT INTO public.deliveries VALUES ('11608c1d2bb2206acefe899683f81bca', 7, 1736002868.9099188, 2);
INSERT INTO public.deliveries VALUES ('cdff5eb2beabdb9bb771fe7657854a3a', 6, 1736002869.656732, 2);
INSERT INTO public.deliveries VALUES ('18e759992d3c18677d1290b6802eef5e', 2, 1736002869.1464787, 2);
INSERT INTO public.deliveries VALUES ('69513fe183c602d78d640e81030623b9', 0, 1736002868.9112248, 2);
INSERT INTO public.deliveries VALUES ('18e759992d3c18677d1290b6802eef5e', 0, 1736002869.3337321, 2);
INSERT INTO public.deliveries VALUES ('cdff5eb2beabdb9bb771fe7657854a3a', 0, 1736002869.4563022, 2);
INSERT INTO public.deliveries VALUES ('47792e44330adca9f7ff7c3f4c391a99', 0, 1736002869.4617825, 2);
INSERT INTO public.deliveries VALUES ('4211440645446140480989b8963f383d', 0, 1736002869.197015, 2);
INSERT INTO public.deliveries VALUES ('69513fe183c602d78d640e81030623b9', 3, 1736002869.657448, 2);
INSERT INTO public.deliveries VALUES ('69513fe183c602d78d640e81030623b9', 4, 1736002869.2928917, 2);
INSERT INTO public.deliveries VALUES ('3b552eb6d74f83d840a6fb1e32cfa846', 0, 1736002869.2541206, 2);
INSERT INTO public.deliveries VALUES ('3b552eb6d74f83d840a6fb1e32cfa846', 7, 1736002869.3858373, 2);
INSERT INTO public.deliveries VALUES ('4211440645446140480989b8963f383d', 5, 1736002869.4597483, 2);
INSERT INTO public.deliveries VALUES ('11608c1d2bb2206acefe899683f81bca', 0, 1736002869.6120548, 2);
INSERT INTO public.deliveries VALUES ('fc38797e9a74517f962bd968d68c2fea', 0, 1736002869.4651668, 1);
INSERT INTO public.deliveries VALUES ('afc17b4cfc088d7e5463b5045aa5d47b', 0, 1736002869.9070556, 2);
INSERT INTO public.deliveries VALUES ('7c49d0f5714b32de296fc9d4b7bfbaf1', 9, 1736002869.495263, 2);
INSERT INTO public.deliveries VALUES ('58a6c34bbb090d0508733a96e7008ad2', 8, 1736002870.6692607, 2);
INSERT INTO public.deliveries VALUES ('e583a80ac7ad6d7626aabf590cf33f51', 10, 1736002870.684984, 2);
INSERT INTO public.feed VALUES (1, '1477eded1faf0aa81474b0c4e45eaba5', 1);
INSERT INTO public.feed VALUES (2, '18e759992d3c18677d1290b6802eef5e', 2);
INSERT INTO public.feed VALUES (3, '69513fe183c602d78d640e81030623b9', 3);
INSERT INTO public.feed VALUES (4, '69513fe183c602d78d640e81030623b9', 4);
INSERT INTO public.feed VALUES (5, '4211440645446140480989b8963f383d', 5);
INSERT INTO public.feed VALUES (6, 'cdff5eb2beabdb9bb771fe7657854a3a', 6);
INSERT INTO public.feed VALUES (7, '11608c1d2bb2206acefe899683f81bca', 7);
INSERT INTO public.feed VALUES (8, '3b552eb6d74f83d840a6fb1e32cfa846', 7);
INSERT INTO public.feed VALUES (9, '58a6c34bbb090d0508733a96e7008ad2', 8);
INSERT INTO public.feed VALUES (10, '7c49d0f5714b32de296fc9d4b7bfbaf1', 9);
INSERT INTO public.feed VALUES (11, 'e583a80ac7ad6d7626aabf590cf33f51', 10);
INSERT INTO public.images VALUES ('2ce7c06c2e1ba8ae0811b4aba1fcfda6acda1b11b975c22031b871e057221d68', 85, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae426082636f72726563746564');
INSERT INTO public.images VALUES ('34c8887ee6381dc9eac0cae8864e201135451dd68afe7609647f2595ac8d10c1', 89, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae4260826e6f6e65206f66207468657365');
INSERT INTO public.images VALUES ('7634e4406d3a447cc737431954ac420b9efe96a6eaca2546f6f0451e118b62d2', 82, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae426082726570656174');
INSERT INTO public.images VALUES ('a96734a8acdacfcdcbbfeec0efb974e295da2c097cf51e480939d68e1c03c187', 83, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae426082736b6970706564');
INSERT INTO public.images VALUES ('eb7cc8bc9b6a9eab51301186959d028ad8906e4a788ba1f055db7f2cdc8e5645', 87, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394d262c00a98b00b0f5609003bba0054892e5fd50000000049454e44ae4260826175646974207269676874');
INSERT INTO public.images VALUES ('1eeb3544ffc2c903bd6d35f3db40b0b0adbdeba14cb3067391f13207e7deae38', 87, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394d262c00a98b00b0f5609003bba0054892e5fd50000000049454e44ae42608261756469742077726f6e67');
INSERT INTO public.images VALUES ('9cf7fddaf0e149064c966c79cd6c98ca93a7b52bdfa9b363331b22e93b62dc28', 89, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394d262c00a98b00b0f5609003bba0054892e5fd50000000049454e44ae42608261756469742077616974696e67');
INSERT INTO public.images VALUES ('722cea149853226e03d628358a1179a9e9c5cb1db891d178d19f1d9d9402cb76', 82, '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c6394bac280153061171eac1200bf3600fe9d0f83b60000000049454e44ae426082717565756564');
INSERT INTO public.items VALUES ('c292c4a3aa81cae88af7b2adcfa4a452', '1a19e1f24a891dcda336687ed9e71cf877ebe95562b1459ae891edd34d067f65', '326de4bf0793bb58c3ea7866fa2e5712', 83, 'expired', false, 1, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'expired', NULL, NULL, 0, 1, NULL, 0, 0);
INSERT INTO public.items VALUES ('2b258e517315ae2de2b1fa51ff81c361', 'f6808d399eca03f1eea39353cd2018d205b15a10f24c3a37d9e268e4d76e7297', '326de4bf0793bb58c3ea7866fa2e5712', 84, 'labelled', false, 3, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'exported', '2605c367dd862bebf6cb82cfaa5472f4', 'first', 0, 2, 2, 0, 0);
INSERT INTO public.items VALUES ('f5db0b810835b6595661026e32c2de76', '1eeb3544ffc2c903bd6d35f3db40b0b0adbdeba14cb3067391f13207e7deae38', '326de4bf0793bb58c3ea7866fa2e5712', 87, 'labelled', true, 20, NULL, NULL, '[{"label": "cat", "confidence": 0.9987272620201111}, {"label": "dog", "confidence": 0.0012710137525573373}, {"label": "bird", "confidence": 1.6175359860426397e-06}]', NULL, 0.10196078568696976, 'audit wrong', '95bbf0855af01324407f9e6bf8597c10', 'first', 0, 9, NULL, 0, 0);
INSERT INTO public.items VALUES ('e8d3288a532a8c8d32d680224c8ffb74', '2ce7c06c2e1ba8ae0811b4aba1fcfda6acda1b11b975c22031b871e057221d68', '326de4bf0793bb58c3ea7866fa2e5712', 85, 'labelled', false, 5, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'corrected', NULL, 'first', 0, 4, NULL, 0, 0);
INSERT INTO public.items VALUES ('e72b78118f14af9d1f3a0a203a5e619e', '7634e4406d3a447cc737431954ac420b9efe96a6eaca2546f6f0451e118b62d2', '326de4bf0793bb58c3ea7866fa2e5712', 82, 'labelled', false, 11, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'repeat 0', '8f6ffb5da6aab333f6229409327a29cb', 'first', 0, 7, NULL, 2, 20092);
INSERT INTO public.items VALUES ('baa8fc722e74c8859f002bace0cd92db', '34c8887ee6381dc9eac0cae8864e201135451dd68afe7609647f2595ac8d10c1', '326de4bf0793bb58c3ea7866fa2e5712', 89, 'labelled', false, 7, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'none of these', 'fb92cdf58a37e9f6b03df1dc08b599cb', 'first', 0, 5, NULL, 0, 0);
INSERT INTO public.items VALUES ('298b809fc781ed7d48051b46ab2e19d0', '4bc60d73e3f5e4f5b42564a1435c8e341e893f449844fbc81a64b76666075ba0', '326de4bf0793bb58c3ea7866fa2e5712', 83, 'deleted', false, 9, NULL, NULL, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'deleted', NULL, 'first', 0, 6, NULL, 0, 0);
INSERT INTO public.items VALUES ('3055d81046f6dcfc0438f33b64f7e6d2', 'a96734a8acdacfcdcbbfeec0efb974e295da2c097cf51e480939d68e1c03c187', '326de4bf0793bb58c3ea7866fa2e5712', 83, 'queued', false, 15, 144115188075855889, 1736002866.9765325, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'skipped', '71d1a82292312fde814cb026421d4412', 'first', 0, NULL, NULL, 0, 0);
INSERT INTO public.items VALUES ('e33aca0257ef6ec0a0f1225d67b12cf5', 'f5057a21b586028a2b68889239880445890d5c773cbb40157759cdc9fa233cd6', '326de4bf0793bb58c3ea7866fa2e5712', 88, 'labelled', true, 22, NULL, NULL, '[{"label": "cat", "confidence": 0.9987272620201111}, {"label": "dog", "confidence": 0.0012710137525573373}, {"label": "bird", "confidence": 1.6175359860426397e-06}]', NULL, 0.10196078568696976, 'audit erased', '94b797d8096d60490069465ff2a7ecfd', 'first', 0, 10, NULL, 0, 0);
INSERT INTO public.items VALUES ('e74372d963c405652ae727508b606bce', 'eb7cc8bc9b6a9eab51301186959d028ad8906e4a788ba1f055db7f2cdc8e5645', '326de4bf0793bb58c3ea7866fa2e5712', 87, 'labelled', true, 18, NULL, NULL, '[{"label": "cat", "confidence": 0.9987272620201111}, {"label": "dog", "confidence": 0.0012710137525573373}, {"label": "bird", "confidence": 1.6175359860426397e-06}]', NULL, 0.10196078568696976, 'audit right', 'e6fde66f4b5779c301ed48828a6481da', 'first', 0, 8, NULL, 0, 0);
INSERT INTO public.items VALUES ('17274ea9f2da6bb0cef973e05d4a4a08', '9cf7fddaf0e149064c966c79cd6c98ca93a7b52bdfa9b363331b22e93b62dc28', '326de4bf0793bb58c3ea7866fa2e5712', 89, 'queued', true, 24, 24, 1736002867.857277, '[{"label": "cat", "confidence": 0.9987272620201111}, {"label": "dog", "confidence": 0.0012710137525573373}, {"label": "bird", "confidence": 1.6175359860426397e-06}]', NULL, 0.10196078568696976, 'audit waiting', NULL, NULL, 0, NULL, NULL, 0, 0);
INSERT INTO public.items VALUES ('6d9a722379cbd0794862513ceba9b5f1', '722cea149853226e03d628358a1179a9e9c5cb1db891d178d19f1d9d9402cb76', '326de4bf0793bb58c3ea7866fa2e5712', 82, 'queued', false, 26, 72057594037927962, 1736002868.2278533, '[{"label": "bird", "confidence": 0.9986237287521362}, {"label": "dog", "confidence": 0.0013745717005804181}, {"label": "cat", "confidence": 1.7493275663582608e-06}]', 'always_review', 1, 'queued', NULL, NULL, 0, NULL, NULL, 0, 0);
INSERT INTO public.labels VALUES (1, 'c292c4a3aa81cae88af7b2adcfa4a452', 'expired', NULL, NULL, 'hpnet', 1736002866.5846663);
INSERT INTO public.labels VALUES (2, '2b258e517315ae2de2b1fa51ff81c361', 'labelled', 'bird', NULL, 'first', 1736002866.6656504);
INSERT INTO public.labels VALUES (3, 'e8d3288a532a8c8d32d680224c8ffb74', 'labelled', 'dog', NULL, 'first', 1736002866.7724273);
INSERT INTO public.labels VALUES (4, 'e8d3288a532a8c8d32d680224c8ffb74', 'labelled', 'bird', NULL, 'admin@127.0.0.1', 1736002866.7837236);
INSERT INTO public.labels VALUES (5, 'baa8fc722e74c8859f002bace0cd92db', 'labelled', NULL, 'fox', 'first', 1736002866.8144681);
INSERT INTO public.labels VALUES (6, '298b809fc781ed7d48051b46ab2e19d0', 'deleted', NULL, NULL, 'admin@127.0.0.1', 1736002866.8564172);
INSERT INTO public.labels VALUES (7, 'e72b78118f14af9d1f3a0a203a5e619e', 'labelled', 'bird', NULL, 'first', 1736002866.9321923);
INSERT INTO public.labels VALUES (8, 'e74372d963c405652ae727508b606bce', 'labelled', 'cat', NULL, 'first', 1736002867.502712);
INSERT INTO public.labels VALUES (9, 'f5db0b810835b6595661026e32c2de76', 'labelled', 'dog', NULL, 'first', 1736002867.6870959);
INSERT INTO public.labels VALUES (10, 'e33aca0257ef6ec0a0f1225d67b12cf5', 'labelled', 'cat', NULL, 'first', 1736002867.8062377);
INSERT INTO public.learner VALUES (1, '73534cf4cc347073', 1736002888.3796709, NULL, '["fox"]');
INSERT INTO public.policies VALUES (1, '2027-01-04 15:01:05.985105+00', 'server', 'start', '6733ec083400957d', 'bundle', '{"target_error": null, "max_miss": null, "max_wrong": null, "reject_rate": 0.3, "threshold": null, "budget": 0.5}', 0.9999999403953552, 'int8', '{"int8": {"intent": {"target_error": null, "max_miss": null, "max_wrong": null, "reject_rate": 0.3, "threshold": null, "budget": 0.5}, "threshold": 0.9999999403953552, "thresholds": {}, "price": 0.5607857888857488, "certified": false, "error_bound": 0.09164514324274332, "expected_reject_rate": 0.4033333333333333, "expected_error": 0.0446927374301676, "expected_cost": 0.49333333333333335}}', '{"target_error": null, "max_miss": null, "max_wrong": null, "reject_rate": null, "threshold": null, "budget": null}');
INSERT INTO public.policies VALUES (2, '2027-01-04 15:01:06.434966+00', 'admin@127.0.0.1', 'model', '6733ec083400957d', 'bundle', '{"target_error": null, "max_miss": null, "max_wrong": null, "reject_rate": 0.3, "threshold": null, "budget": 0.5}', 0.9999999403953552, 'int8', '{"int8": {"intent": {"target_error": null, "max_miss": null, "max_wrong": null, "reject_rate": 0.3, "threshold": null, "budget": 0.5}, "threshold": 0.9999999403953552, "thresholds": {}, "price": 0.5607857888857488, "certified": false, "error_bound": 0.09164514324274332, "expected_reject_rate": 0.4033333333333333, "expected_error": 0.0446927374301676, "expected_cost": 0.49333333333333335}}', '{"target_error": null, "max_miss": null, "max_wrong": null, "reject_rate": null, "threshold": null, "budget": null}');
INSERT INTO public.policies VALUES (3, '2027-01-04 15:01:06.463739+00', 'admin@127.0.0.1', 'policy', '6733ec083400957d', 'bundle', '{"target_error": 0.1, "max_miss": null, "max_wrong": null, "reject_rate": null, "threshold": null, "budget": 0.5}', 0.9999999403953552, 'int8', '{"int8": {"intent": {"target_error": 0.1, "max_miss": null, "max_wrong": null, "reject_rate": null, "threshold": null, "budget": 0.5}, "threshold": 0.9999999403953552, "thresholds": {}, "price": 0.5607857888857488, "certified": true, "error_bound": 0.1, "expected_reject_rate": 0.4033333333333333, "expected_error": 0.0446927374301676, "expected_cost": 0.49333333333333335}}', '{"target_error": 0.1, "max_miss": null, "max_wrong": null, "reject_rate": null, "threshold": null, "budget": null}');
INSERT INTO public.results VALUES ('1477eded1faf0aa81474b0c4e45eaba5', 'c292c4a3aa81cae88af7b2adcfa4a452', 'expired', 1736002866.5634232, '6733ec083400957d', 3, NULL, false, 1, 2);
INSERT INTO public.results VALUES ('18e759992d3c18677d1290b6802eef5e', '2b258e517315ae2de2b1fa51ff81c361', 'exported', 1736002866.6174462, '6733ec083400957d', 3, NULL, false, 1, 4);
INSERT INTO public.results VALUES ('69513fe183c602d78d640e81030623b9', 'e8d3288a532a8c8d32d680224c8ffb74', 'corrected', 1736002866.7569392, '6733ec083400957d', 3, NULL, false, 1, 6);
INSERT INTO public.results VALUES ('4211440645446140480989b8963f383d', 'baa8fc722e74c8859f002bace0cd92db', 'none of these', 1736002866.7961352, '6733ec083400957d', 3, NULL, false, 1, 8);
INSERT INTO public.results VALUES ('cdff5eb2beabdb9bb771fe7657854a3a', '298b809fc781ed7d48051b46ab2e19d0', 'deleted', 1736002866.8478205, '6733ec083400957d', 3, NULL, false, 1, 10);
INSERT INTO public.results VALUES ('47792e44330adca9f7ff7c3f4c391a99', 'e72b78118f14af9d1f3a0a203a5e619e', 'repeat 0', 1736002866.8795097, '6733ec083400957d', 3, NULL, false, 1, 12);
INSERT INTO public.results VALUES ('3b552eb6d74f83d840a6fb1e32cfa846', 'e72b78118f14af9d1f3a0a203a5e619e', 'repeat 1', 1736002866.8996658, '6733ec083400957d', 3, NULL, false, 1, 13);
INSERT INTO public.results VALUES ('11608c1d2bb2206acefe899683f81bca', 'e72b78118f14af9d1f3a0a203a5e619e', 'repeat 2', 1736002866.910453, '6733ec083400957d', 3, NULL, false, 1, 14);
INSERT INTO public.results VALUES ('afc17b4cfc088d7e5463b5045aa5d47b', '3055d81046f6dcfc0438f33b64f7e6d2', 'skipped', 1736002866.9765325, '6733ec083400957d', 3, NULL, false, 1, 16);
INSERT INTO public.results VALUES ('58a6c34bbb090d0508733a96e7008ad2', 'e74372d963c405652ae727508b606bce', 'audit right', 1736002867.4348075, '6733ec083400957d', 3, 'cat', true, 1, 19);
INSERT INTO public.results VALUES ('7c49d0f5714b32de296fc9d4b7bfbaf1', 'f5db0b810835b6595661026e32c2de76', 'audit wrong', 1736002867.5894246, '6733ec083400957d', 3, 'cat', true, 1, 21);
INSERT INTO public.results VALUES ('e583a80ac7ad6d7626aabf590cf33f51', 'e33aca0257ef6ec0a0f1225d67b12cf5', 'audit erased', 1736002867.730711, '6733ec083400957d', 3, 'cat', true, 1, 23);
INSERT INTO public.results VALUES ('519d16eb1f4fc14fa513c8070d592c70', '17274ea9f2da6bb0cef973e05d4a4a08', 'audit waiting', 1736002867.857277, '6733ec083400957d', 3, 'cat', true, 1, 25);
INSERT INTO public.results VALUES ('fc38797e9a74517f962bd968d68c2fea', '6d9a722379cbd0794862513ceba9b5f1', 'queued', 1736002868.2278533, '6733ec083400957d', 3, NULL, false, 1, 27);
INSERT INTO public.reviewers VALUES ('first', '\x5f25764522470aee15fd4551e2db0763e55653c0104c084a49a2477e7238ba81', 1736002866.4791527, NULL);
INSERT INTO public.reviewers VALUES ('second', '\xa61dec3edf7eab35dfdf76c8ae3165a48bb6a6f4b68dd6da9fbc2c2d763182c4', 1736002866.5040455, 1736002866.546775);
INSERT INTO public.rounds VALUES (1, 1736002868.3107083, 0.06889867782592773, 'too_few', 3, 0, '{"target_error": 0.1, "max_miss": null, "max_wrong": null, "reject_rate": null, "threshold": null, "budget": 0.5}', '["bird", "cat", "dog", "fox"]', 7, 80, 145, NULL, NULL);
INSERT INTO public.skips VALUES ('3055d81046f6dcfc0438f33b64f7e6d2', 'first', 1736002867.0003135);
INSERT INTO public.starts VALUES (1, '6733ec083400957d', '{"target_error": null, "max_miss": null, "max_wrong": null, "reject_rate": 0.3, "threshold": null, "budget": null}');
INSERT INTO public.totals VALUES (1, 27, 2, 165, 1, 89, 7, 1, 7, 7, 0, NULL, NULL, NULL, 0, 0, 0);
INSERT INTO public.traffic VALUES (28933381, 3, 1736002867.1946232, 14, 10);
SELECT pg_catalog.setval('public.audits_serial_seq', 4, true);
SELECT pg_catalog.setval('public.feed_position_seq', 11, true);
SELECT pg_catalog.setval('public.labels_revision_seq', 10, true);
SELECT pg_catalog.setval('public.starts_id_seq', 1, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.announcements
    ADD CONSTRAINT announcements_pkey PRIMARY KEY (item);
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
ALTER TABLE ONLY public.learner
    ADD CONSTRAINT learner_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT results_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.reviewers
    ADD CONSTRAINT reviewers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.reviewers
    ADD CONSTRAINT reviewers_token_digest_key UNIQUE (token_digest);
ALTER TABLE ONLY public.rounds
    ADD CONSTRAINT rounds_pkey PRIMARY KEY (number);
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
CREATE INDEX ix_results_item_id ON public.results USING btree (item, id);
