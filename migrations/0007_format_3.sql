-- Format version 3: the tables that all shards share. Those of each shard are in the next file.

drop function malote.refuse_release_1, malote.now_ms, malote.first_due cascade;

-- The guard -----------------------------------------------------------------------------------------------------------

-- As before, but a replica passes null as `stored` when it does not recognise the database as the copy that it has
-- checked. A restore has replaced that one, or is replacing it.
create or replace function malote.admit(
    stored integer, replica_format integer, replica_clock_ms bigint, clock_tolerance_ms bigint, settings text[]
) returns void
    language plpgsql volatile
as $$
declare
    unused text; -- an assignment costs less than `perform`
begin
    if stored is distinct from replica_format then
        if stored is null then
            raise 'the database is being restored, or has just been' using errcode = '55M03';
        end if;
        raise 'the database has format version %, and this replica serves only version %; %', stored, replica_format,
            case when stored > replica_format then 'upgrade the replica' else 'run `malote migrate`' end
            using errcode = '55M01';
    end if;
    for name in 1 .. cardinality(settings) by 2 loop
        -- Only Linux has this one. Any other server would log a line each time it is set.
        continue when settings[name] = 'tcp_user_timeout' and strpos(version(), 'linux') = 0;
        unused := set_config(settings[name], settings[name + 1], true);
    end loop;
    unused := set_config('malote.replica_clock_ms', replica_clock_ms::text, true);
    unused := set_config('malote.clock_tolerance_ms', clock_tolerance_ms::text, true);
    unused := malote.clock_ms();
end $$;

-- The installation ----------------------------------------------------------------------------------------------------

-- The log's retention is in `fleet`, of which every shard has a copy, because each turn reads it. Until a replica has
-- chosen the two retentions they are the longest that can be, so that nothing is erased by a guess.
create table malote.installation (
    only_row           boolean primary key default true check (only_row),
    id                 text not null default gen_random_uuid(),
    retention_chosen   boolean not null default false,
    audit_retention_ms bigint not null default 315360000000
);
insert into malote.installation default values;

-- The replicas that are running, with the fingerprints of their encryption keys. The first is the one that encrypts.
create table malote.replicas (
    id           text primary key,
    keys         bytea[] not null,
    last_seen_at bigint not null default malote.clock_ms()
);

-- What the calls that came with an idempotency key have made.
create table malote.idempotency_keys (
    key        bytea primary key, -- a hash of the key, the credential and the tenant
    request    bytea not null, -- a hash of the request
    object_id  text not null,
    created_at bigint not null default malote.clock_ms()
);
create index idempotency_keys_by_age on malote.idempotency_keys (created_at);

-- Credentials ---------------------------------------------------------------------------------------------------------

alter table malote.keys add expires_at bigint, add last_used_at bigint;

-- Links are not stored. One has ended if a row here matches it, and is newer than all that were here when it was made.
create table malote.link_revocations (
    tenant         integer not null, -- 0 for the console
    actor          text collate "C" not null, -- in lower case, and empty for everyone
    only_read_only boolean not null,
    revoked_at     bigint not null,
    primary key (tenant, actor, only_read_only)
);

-- Deleted tenants -----------------------------------------------------------------------------------------------------

-- The platform keeps a deleted tenant's audit and usage under its number, which no later tenant gets.
create table malote.deleted_tenants (
    no         integer primary key,
    id         text collate "C" not null,
    name       text,
    deleted_at bigint not null default malote.clock_ms()
);
create index deleted_tenants_by_id on malote.deleted_tenants (id, no);

create table malote.deleted_usage (
    day        bigint not null,
    events     bigint not null,
    deliveries bigint not null,
    attempts   bigint not null,
    failed     bigint not null,
    tenant     integer not null references malote.deleted_tenants on delete cascade,
    primary key (tenant, day)
);

-- Of a tenant that was deleted before, only the record of its deletion is left.
with deletions as materialized (
    select at, no, deleted_tenant, nextval('malote.tenants_no_seq') as tenant
    from malote.audit where deleted_tenant is not null
), tenants as (
    insert into malote.deleted_tenants (no, id, deleted_at) select tenant, deleted_tenant, at from deletions
)
update malote.audit a set tenant = deletions.tenant from deletions where (a.at, a.no) = (deletions.at, deletions.no);
alter table malote.audit drop deleted_tenant;

-- The audit -----------------------------------------------------------------------------------------------------------

-- The webhook that an entry's object belongs to, as a key does that is confined to one.
alter table malote.audit add webhook_id text collate "C";
update malote.audit set webhook_id = substring(changes from '"webhook_id":\{"from":(?:null,"to":)?"([^"]+)"')
where action in ('key.created', 'key.deleted');
