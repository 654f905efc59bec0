-- A shard is a schema with the tables that `SHARD_TABLES` lists. The first is `malote` itself, beside what all share.

create table malote.shards (
    no      integer primary key,
    open    boolean not null, -- to new tenants
    tenants bigint not null default 0
);
insert into malote.shards select 1, true, count(*) from malote.tenants;

-- Where each tenant is. A deleted tenant's row stays for longer than a replica remembers it, and the id returns to the
-- same shard if it is used again meanwhile. So what a replica remembers is never wrong.
create table malote.directory (
    id         text collate "C" primary key,
    shard      integer not null,
    no         integer unique, -- null once the tenant is deleted
    name       text,
    deleted_at bigint
);
insert into malote.directory (id, shard, no, name) select id, 1, no, name from malote.tenants;
create index directory_of_deleted on malote.directory (deleted_at) where deleted_at is not null;

alter table malote.keys
    drop constraint keys_tenant_fkey,
    add foreign key (tenant) references malote.directory (no);

-- Citus moves a shard's tables by logical replication, which needs a key on each.
alter table malote.format add primary key (version);

-- It stays empty. Deleting from it is a write that changes nothing, which Citus needs to be shown in two cases.
--
-- Only a write keeps a shard from moving until the transaction's end. A move locks the tables in the order of their
-- names, so a turn that holds the first cannot deadlock with it.
--
-- And it commits in two phases only if it knows of writes on two nodes. It knows nothing of the coordinator's plain
-- tables, but is told of this one.
create table malote.anchor (only_row boolean primary key);
