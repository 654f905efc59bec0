-- The catalog ---------------------------------------------------------------------------------------------------------

-- Every change of an event type renews the stamp, under which replicas cache what they make of the catalog.
create table malote.catalog (
    only_row boolean primary key default true check (only_row),
    stamp    bigint not null default malote.new_stamp()
);
insert into malote.catalog default values;

create table malote.event_types (
    name        text collate "C" primary key,
    description text,
    schema      text,
    example     text,
    deprecated  boolean not null,
    created_at  bigint not null default malote.clock_ms(),
    updated_at  bigint not null default malote.clock_ms()
);

-- Events --------------------------------------------------------------------------------------------------------------

-- Null on what release 1 stored, whose tests are known by their type.
alter table malote.events add test boolean;

-- Where the tenant's publishing stood when the webhook was created, and when its event types or filter last changed.
alter table malote.webhooks
    add created_after    bigint not null default 0,
    add subscribed_after bigint not null default 0;
update malote.webhooks set created_after = (created_at << 20) - 1, subscribed_after = (updated_at << 20) - 1;

-- The webhook's last failed attempt, without the receiver's words.
alter table malote.notifications add cause text;

-- Jobs of the fleet ---------------------------------------------------------------------------------------------------

-- Such a job gives each tenant that it concerns a part, which is a job like the tenant's own.
create table malote.fleet_jobs (
    id           text collate "C" primary key,
    task         text not null,
    dry_run      boolean not null,
    tenants      integer[], -- null for all
    tenant_ids   text[],
    created_at   bigint not null,
    after_tenant integer default 0, -- null once all parts are handed out
    cancelled    boolean not null default false,
    done         boolean not null default false,
    -- The sums over its parts, once it is done.
    count        bigint not null default 0,
    received     bigint not null default 0,
    skipped      bigint not null default 0
);
create index fleet_jobs_by_age on malote.fleet_jobs (created_at, id);
create index fleet_jobs_running on malote.fleet_jobs (created_at) where not done;

-- A recall holds for as long as its row here is kept, which outlasts its events.
create table malote.recalls (
    job        text collate "C" primary key,
    recall     text not null,
    tenants    integer[], -- null for all
    created_at bigint not null
);

-- Changes with each recall. Every turn reads it, and replicas cache the recalls under it.
alter table malote.fleet add recalls_stamp bigint;

alter table malote.jobs
    add parent    text collate "C", -- the job of the fleet that it is a part of
    add dry_run   boolean not null default false,
    add cancelled boolean not null default false,
    add received  bigint not null default 0, -- deliveries that a recall came too late for
    add skipped   boolean not null default false; -- a part of a replay whose webhook was paused
create index jobs_parts on malote.jobs (parent) where parent is not null;
create index jobs_by_age on malote.jobs (created_at, id) where parent is null;
create index jobs_by_id on malote.jobs (id) where parent is null;

-- The audit -----------------------------------------------------------------------------------------------------------

create table malote.audit (
    at             bigint not null default malote.clock_ms(),
    no             bigint not null generated always as identity,
    tenant         integer, -- its purge deletes the row
    deleted_tenant text collate "C", -- on the record of a deletion, which stays
    action         text collate "C" not null,
    actor          text collate "C",
    credential     text not null,
    object_id      text collate "C",
    changes        text not null,
    primary key (at, no)
);
create index audit_by_tenant on malote.audit (tenant, at, no) where tenant is not null;
create index audit_of_deletions on malote.audit (deleted_tenant, at, no) where deleted_tenant is not null;
create index audit_by_action on malote.audit (action, at, no);
create index audit_by_actor on malote.audit (actor, at, no) where actor is not null;
create index audit_by_object on malote.audit (object_id, at, no) where object_id is not null;

-- Figures -------------------------------------------------------------------------------------------------------------

-- A tenant's latest day is counted in its state, which its turns write anyway. The first turn that counts something on a
-- later day moves that one here.
create table malote.usage (
    day        bigint not null,
    events     bigint not null,
    deliveries bigint not null,
    attempts   bigint not null,
    failed     bigint not null,
    tenant     integer not null references malote.tenants on delete cascade,
    primary key (tenant, day)
);
create index usage_by_day on malote.usage (day);

-- Finds every webhook with a backlog. An index on `pending` itself would be written by every turn; this changes seldom.
alter table malote.webhook_states add busy boolean generated always as (pending > 0 or chore_at is not null) stored;
create index webhook_states_busy on malote.webhook_states (busy) where busy;

-- All tenants' traffic by the minute, to which every replica adds its own.
create table malote.activity (
    start           bigint primary key,
    events          bigint not null,
    attempts        bigint not null,
    failed_attempts bigint not null,
    pending         bigint not null
);
