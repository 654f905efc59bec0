-- name: in_force
select recall, tenants from shard.recalls;

-- name: of_tenant
select recall from shard.recalls where tenants is null or $1 = any (tenants);

-- name: add
insert into shard.recalls (job, recall, tenants, created_at) values ($1, $2, $3, $4);

-- name: renew
update shard.fleet set recalls_stamp = $1;
