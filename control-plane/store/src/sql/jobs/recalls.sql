-- name: in_force
select recall, tenants from shard.recalls;

-- name: of_tenant
select recall from shard.recalls where tenants is null or $1 = any (tenants);

-- name: add
insert into shard.recalls (job, recall, tenants, created_at) values ($1, $2, $3, $4);

-- name: renew
update shard.fleet set recalls_stamp = $1;

-- name: lock_idle_tenants
select no from shard.tenants where no = any ($1) for share skip locked;

-- name: tenants_with_events
-- A copy is newer than its event, and may have outlived it. So this looks at everything from the
-- start of the recall's period on, and ignores the period's end.
select t.no
from unnest($1) as t (no)
where (
    select true from shard.events
    where tenant = t.no and seq >= $2 and ($3 is null or type collate "C" = $3 and type <> '')
    limit 1
);

-- name: events
-- Finds the first $4 events that were published in a range, by their own rows or by their copies.
-- If the type $5 is given, it narrows the former, but not the copies.
select seq, type
from (
    (
        select seq, case when origin is null then type end as type from shard.events
        where tenant = $1 and seq >= $2 and seq < $3 and ($5 is null or type collate "C" = $5 and type <> '')
        order by seq limit $4
    )
    union
    (
        select distinct on (origin) origin, type from shard.events
        where tenant = $1 and origin >= $2 and origin < $3
        order by origin limit $4
    )
) published
order by seq
limit $4;
