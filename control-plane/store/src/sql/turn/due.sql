-- name: chores
select id, chore_at, send_at, idle_send_at, in_flight, in_flight_bytes
from shard.tenants
where chore_at <= $1
order by chore_at
limit $2;

-- name: sends
select id, chore_at, send_at, idle_send_at, in_flight, in_flight_bytes
from shard.tenants
where send_at <= $1
order by in_flight, send_at
limit $2;

-- name: glance
select malote.clock_ms(), held,
    (select chore_at from shard.tenants where chore_at is not null order by chore_at limit 1),
    (select send_at from shard.tenants where send_at is not null order by send_at limit 1),
    (select tenant from shard.tenants_to_wake order by tenant limit 1) is not null
from shard.fleet where only_row;
