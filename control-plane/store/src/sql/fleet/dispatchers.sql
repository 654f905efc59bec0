-- name: connected
select id, version, concurrency, capacity_bytes, in_flight, last_seen_at
from malote.dispatchers
where last_seen_at > (select malote.clock_ms() - $1)
order by id;

-- name: see
insert into malote.dispatchers (id, version, concurrency, capacity_bytes, in_flight, last_seen_at)
values ($1, $2, $3, $4, $5, malote.clock_ms())
on conflict (id) do update
set capacity_bytes = excluded.capacity_bytes, in_flight = excluded.in_flight, last_seen_at = excluded.last_seen_at;

-- name: forget
delete from malote.dispatchers where id = $1;

-- name: records
select records, malote.clock_ms() from malote.dispatcher_records where only_row;

-- name: lock_records
select records from malote.dispatcher_records where only_row for update skip locked;

-- name: write_records
update malote.dispatcher_records set records = $1 where only_row;
