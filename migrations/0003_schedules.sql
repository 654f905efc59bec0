-- What turns keep -----------------------------------------------------------------------------------------------------

-- An open snapshot, such as a backup's, keeps every old version of a row, and a look-up by key passes them all. So the
-- rows that every turn rewrites have a generation at the end of their key, which goes up every 64 writes. A turn reads
-- the highest, and never meets the versions of earlier ones. Under the tenant's lock there is only ever one row.

-- `tenants` keeps the schedule, which changes seldom. Its `last_seq` and `pace` are no longer used.
create table malote.tenant_states (
    last_seq        bigint not null,
    in_flight_bytes bigint not null default 0,
    reviewed        bigint not null, -- the version of the policy and the plan that all its webhooks have followed
    writes          bigint not null default 0,
    generation      bigint not null default 0,
    day             bigint not null default 0, -- its latest day of usage, from the Unix epoch, and that day's counts
    events          bigint not null default 0,
    deliveries      bigint not null default 0,
    attempts        bigint not null default 0,
    failed          bigint not null default 0,
    tenant          integer not null references malote.tenants on delete cascade,
    in_flight       integer not null default 0,
    awaiting_pace   integer not null default 0, -- counts of its webhooks
    paced           integer not null default 0,
    pace            text,
    primary key (tenant, generation)
) with (fillfactor = 50);
insert into malote.tenant_states (tenant, last_seq, pace, reviewed) select no, last_seq, pace, 0 from malote.tenants;

-- Each webhook has a schedule of its own, so that a turn loads only those with something to do.
alter table malote.webhook_states
    add writes       bigint not null default 0,
    add generation   bigint not null default 0,
    add chore_at     bigint,
    add send_at      bigint,
    add idle_send_at bigint,
    add pace_rank    bigint, -- of its first attempt that waits for the tenant's pace
    add pull_at      bigint, -- from when it has something that lacks only a consumer; no part of its tenant's schedule
    drop constraint webhook_states_pkey,
    add primary key (tenant, webhook, generation);
create index webhook_states_chores on malote.webhook_states (tenant, chore_at, webhook) where chore_at is not null;
create index webhook_states_sends on malote.webhook_states (tenant, send_at, webhook) where send_at is not null;
create index webhook_states_idle_sends on malote.webhook_states (tenant, idle_send_at, webhook)
    where idle_send_at is not null;
create index webhook_states_paced on malote.webhook_states (tenant, pace_rank, webhook) where pace_rank is not null;
create index webhook_states_pulls on malote.webhook_states (pull_at) where pull_at is not null;

alter table malote.tenants
    add in_flight_bytes  bigint not null default 0, -- kept like in_flight
    add webhook_count    integer not null default 0, -- without the deleted ones
    -- config_stamp now changes with its webhooks alone. These are its last few values, newest first, and the webhook
    -- whose change ended each, so that a replica with a recent copy reads only those.
    add former_stamps    bigint[] not null default '{}',
    add changed_webhooks integer[] not null default '{}';
update malote.tenants t set webhook_count = counted.webhooks
from (select tenant, count(*) as webhooks from malote.webhooks where deleted_at is null group by tenant) counted
where counted.tenant = t.no;
-- A tenant's first turn works out its webhooks' schedules and its sums.
update malote.tenants set chore_at = 0 where chore_at is not null or send_at is not null;

-- Policies ------------------------------------------------------------------------------------------------------------

alter table malote.policies add stamp bigint not null default malote.new_stamp();

-- Tenants whose policy has changed, and that have yet to be given a turn under it.
create table malote.tenants_to_wake (tenant integer primary key);

-- Dispatchers ---------------------------------------------------------------------------------------------------------

alter table malote.dispatchers add capacity_bytes bigint not null default 0;

-- The evidence on the connected dispatchers, and which of them are suspect.
create table malote.dispatcher_records (
    only_row boolean primary key default true check (only_row),
    records  text not null default '{}'
);
insert into malote.dispatcher_records default values;

-- Replays -------------------------------------------------------------------------------------------------------------

-- How many of the deliveries that a replay created have ended in each way. Turns add to them.
alter table malote.jobs
    add arrived bigint not null default 0,
    add failed  bigint not null default 0;

-- Webhooks ------------------------------------------------------------------------------------------------------------

alter table malote.webhooks
    add metadata text not null default '{}', -- names and strings of the platform's own, which Malote only keeps
    add options  text not null default '{}'; -- what turns need to know of it, such as its rate limit

-- The templates that a webhook had before its present one, so that the log can show the bodies that they made.
create table malote.former_templates (
    tenant      integer not null,
    webhook     integer not null,
    tag         integer not null,
    template    text not null,
    replaced_at bigint not null default malote.clock_ms(),
    primary key (tenant, webhook, tag),
    foreign key (tenant, webhook) references malote.webhooks on delete cascade
);

-- Pulling -------------------------------------------------------------------------------------------------------------

-- When each temporary webhook is deleted, unless it is pulled first.
create table malote.temporary_webhooks (
    tenant     integer not null,
    webhook    integer not null,
    expires_at bigint not null,
    primary key (tenant, webhook),
    foreign key (tenant, webhook) references malote.webhooks on delete cascade
);
create index temporary_webhooks_by_end on malote.temporary_webhooks (expires_at);

-- The webhook that a key is confined to.
alter table malote.keys add webhook integer, add webhook_id text;
