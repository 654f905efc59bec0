-- name: chores
select id, chore_at, send_at, idle_send_at, in_flight, in_flight_bytes
from malote.tenants
where chore_at <= $1
order by chore_at
limit $2;

-- name: sends
select id, chore_at, send_at, idle_send_at, in_flight, in_flight_bytes
from malote.tenants
where send_at <= $1
order by in_flight, send_at
limit $2;

-- name: glance
select malote.clock_ms(), (select held from malote.fleet where only_row), chore_at, send_at,
    (select min(tenant) from malote.tenants_to_wake) is not null
from malote.first_due();
