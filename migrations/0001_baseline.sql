-- Times are milliseconds since the Unix epoch, by the database's clock. The tenant leads every key and no statement
-- joins across tenants. Columns that SQL never looks into hold JSON as text: jsonb would be parsed on every write, and
-- refuses \u0000.

create function malote.now_ms() returns bigint
    language sql volatile
    return (date_part('epoch', clock_timestamp()) * 1000)::bigint;

-- Random rather than counted, so that a stamp is not handed out twice after a rollback or a restore.
create function malote.new_stamp() returns bigint
    language sql volatile
    return (random() * 1e15)::bigint;

-- Configuration ------------------------------------------------------------------------------------------------------

create table malote.fleet (
    only_row boolean primary key default true check (only_row),
    held     boolean not null default false
);
insert into malote.fleet default values;

create table malote.dispatchers (
    id           text primary key,
    version      text not null,
    concurrency  integer not null,
    in_flight    integer not null,
    last_seen_at bigint not null
);

create table malote.policies (
    name       text collate "C" primary key,
    no         integer not null generated always as identity,
    definition text, -- null for a built-in policy, which the code defines
    created_at bigint not null default malote.now_ms()
);
insert into malote.policies (name) values ('durable'), ('ordered'), ('paced');

-- A tenant's row is the one lock for everything of that tenant. An id that is deleted and used again gets a new number.
create table malote.tenants (
    no               integer primary key generated always as identity,
    id               text collate "C" not null unique,
    name             text,
    policy           text collate "C" not null references malote.policies,
    webhooks_enabled boolean not null default true,
    max_endpoints    integer not null default 100,
    locale           text not null default 'en',
    created_at       bigint not null default malote.now_ms(),
    updated_at       bigint not null default malote.now_ms(),
    -- Changes with the tenant, its policy and its webhooks; replicas cache all three under it.
    config_stamp     bigint not null default malote.new_stamp(),
    -- The rest is written by turns.
    last_seq         bigint not null default 0,
    pace             text,
    chore_at         bigint, -- no later than its next work that needs no dispatcher; set while anything is in flight
    send_at          bigint, -- from when it has something that lacks only a dispatcher
    idle_send_at     bigint, -- the same, over its webhooks with nothing in flight
    in_flight        integer not null default 0 -- kept only while send_at is set, to share out scarce slots
) with (fillfactor = 50);
create index tenants_chores on malote.tenants (chore_at) where chore_at is not null;
create index tenants_sends on malote.tenants (send_at) where send_at is not null;

-- What every replica polls. As a function it keeps its index plan with no transaction around it.
create function malote.first_due(out chore_at bigint, out send_at bigint)
    language plpgsql stable
    set enable_seqscan = off set enable_bitmapscan = off
as $$ begin
    chore_at := (select t.chore_at from malote.tenants t where t.chore_at is not null order by 1 limit 1);
    send_at := (select t.send_at from malote.tenants t where t.send_at is not null order by 1 limit 1);
end $$;

create table malote.keys (
    no         integer primary key generated always as identity,
    id         text collate "C" not null unique,
    tenant     integer references malote.tenants on delete cascade, -- null for a service key
    name       text,
    scopes     text[] not null,
    hash       bytea not null unique,
    created_at bigint not null default malote.now_ms()
);
create index keys_by_tenant on malote.keys (tenant, no);

-- A deleted webhook keeps its row, without credentials, for as long as the log can refer to it.
create table malote.webhooks (
    tenant          integer not null references malote.tenants on delete cascade,
    no              integer not null generated always as identity,
    id              text collate "C" not null,
    name            text,
    url             text not null, -- with the password masked
    url_version     integer not null default 0,
    events          text[] not null,
    filter          text,
    max_concurrency integer not null,
    credentials     bytea, -- sealed with an encryption key
    created_at      bigint not null default malote.now_ms(),
    updated_at      bigint not null default malote.now_ms(),
    deleted_at      bigint,
    primary key (tenant, no)
);
create unique index webhooks_by_id on malote.webhooks (id, tenant) where deleted_at is null;
-- A hash has no order, so the planner cannot walk through all tenants' webhooks to list one tenant's.
create index webhooks_by_no on malote.webhooks using hash (no);

-- The URLs that a webhook had before its present one, so that the log need not repeat a URL on every row.
create table malote.former_urls (
    tenant      integer not null,
    webhook     integer not null,
    url_version integer not null,
    url         text not null,
    replaced_at bigint not null default malote.now_ms(),
    primary key (tenant, webhook, url_version),
    foreign key (tenant, webhook) references malote.webhooks on delete cascade
);

-- The queue ----------------------------------------------------------------------------------------------------------

-- What turns keep about a webhook: its pause, breaker, counters and where its lanes begin.
create table malote.webhook_states (
    tenant    integer not null,
    webhook   integer not null,
    pending   bigint not null,
    in_flight integer not null,
    floor     bigint, -- no row of the queue has a lower seq; null when it has none
    state     text not null,
    primary key (tenant, webhook)
) with (fillfactor = 40);

-- Unfinished deliveries. A delivery is an event (tenant, seq) on its way to a webhook.
create table malote.queue (
    seq          bigint not null,
    due_at       bigint not null,
    tenant       integer not null,
    webhook      integer not null,
    lane         smallint not null,
    ordering_key text collate "C", -- only if the delivery keeps order
    event_type   text not null,
    history      text not null,
    progress     text not null,
    primary key (tenant, webhook, seq)
) with (
    autovacuum_vacuum_scale_factor = 0.02,
    autovacuum_vacuum_threshold = 10000,
    autovacuum_vacuum_cost_delay = 0,
    vacuum_truncate = off -- truncating takes a lock that would stall turns
);
-- Lane 0 holds followers that only their key can wake.
create index queue_lanes on malote.queue (tenant, webhook, lane, due_at, seq) where lane <> 0;
create index queue_keys on malote.queue (tenant, webhook, ordering_key, seq) where ordering_key is not null;

-- The log ------------------------------------------------------------------------------------------------------------

-- A seq is the time of publishing, shifted left by 20 bits, plus a count; so a range of seqs is a period. Both tables
-- have one partition for each row here.
create table malote.partitions (
    first_seq bigint primary key,
    end_seq   bigint not null, -- exclusive
    kept_from bigint not null -- its rows below this were deleted, because it could not be dropped in time
);

create table malote.events (
    seq          bigint not null,
    created_at   bigint not null, -- as the receiver sees it
    origin       bigint, -- on a copy made for a redelivery: the seq under which the event was published
    tenant       integer not null,
    deliveries   integer not null,
    id           text collate "C", -- null when it is the id that tenant and seq spell
    type         text not null,
    ordering_key text collate "C",
    subject      text collate "C",
    traceparent  text,
    data         bytea, -- null once erased
    primary key (tenant, seq)
) partition by range (seq);
create index events_by_id on malote.events (tenant, id) where id is not null;
create index events_by_key on malote.events (tenant, ordering_key, seq) where ordering_key is not null;
create index events_by_subject on malote.events (tenant, subject, seq) where subject is not null;
create index events_copies on malote.events (tenant, origin, seq) where origin is not null;

do $$ begin
    alter table malote.events alter data set compression lz4;
exception when feature_not_supported then
    null; -- a server built without lz4 keeps its slower default
end $$;

-- Finished deliveries.
create table malote.log (
    seq        bigint not null,
    tenant     integer not null,
    webhook    integer not null,
    status     smallint not null, -- 1 succeeded, 2 failed, 3 cancelled
    troubled   boolean not null, -- anything but a success at the first attempt
    event_type text not null,
    history    text not null,
    primary key (tenant, webhook, seq)
) partition by range (seq);
create index log_troubles on malote.log (tenant, webhook, seq) where troubled;

create table malote.notifications (
    tenant    integer not null references malote.tenants on delete cascade,
    seq       bigint not null,
    webhook   integer not null,
    notice    text not null,
    read_at   bigint,
    forwarded boolean not null default false, -- to the tenant _operator
    primary key (tenant, seq)
);
create index notifications_to_forward on malote.notifications (seq) where not forwarded;

-- Background work ----------------------------------------------------------------------------------------------------

-- Any replica takes such a row a step further. Each goes through its table in key order, and keeps its place here.

create table malote.jobs (
    tenant     integer not null references malote.tenants on delete cascade,
    id         text collate "C" not null,
    task       text not null, -- a replay or an erasure
    count      bigint not null default 0,
    created_at bigint not null default malote.now_ms(),
    run_at     bigint default malote.now_ms(), -- null once it is done
    primary key (tenant, id)
);
create index jobs_to_run on malote.jobs (run_at) where run_at is not null;

create table malote.purges (
    tenant        integer primary key, -- deleted
    stage         smallint not null default 0, -- 0 the queue, 1 the events, 2 the log
    after_webhook integer not null default 0,
    after_seq     bigint not null default 0
);
