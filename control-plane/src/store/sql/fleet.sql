-- name: dispatchers
select id, version, concurrency, in_flight, last_seen_at
from malote.dispatchers
where last_seen_at > (select malote.clock_ms() - $1)
order by id;

-- name: see_dispatcher
insert into malote.dispatchers (id, version, concurrency, in_flight, last_seen_at)
values ($1, $2, $3, $4, malote.clock_ms())
on conflict (id) do update set in_flight = excluded.in_flight, last_seen_at = excluded.last_seen_at;

-- name: forget_dispatcher
delete from malote.dispatchers where id = $1;

-- name: in_flight
select coalesce(sum((select sum(in_flight) from malote.webhook_states where tenant = t.no)), 0)::bigint
from malote.tenants t
where chore_at is not null;

-- name: demand
-- The webhooks with a backlog, of each tenant that has something to send. Lanes 6 and 8 hold retries.
select t.no, t.send_at, t.pace, t.policy, (select definition from malote.policies where name = t.policy), w.*
from malote.tenants t,
lateral (
    select s.state, w.max_concurrency, (
        select count(*)
        from unnest('{6,8}'::smallint[]) as retries (lane),
        lateral (
            select from malote.queue
            where tenant = s.tenant and webhook = s.webhook and lane = retries.lane and lane <> 0
              and due_at <= (select malote.clock_ms())
            order by due_at
            limit w.max_concurrency
        ) due
    )
    from malote.webhook_states s,
    lateral (select max_concurrency from malote.webhooks where tenant = s.tenant and no = s.webhook limit 1) w
    where s.tenant = t.no and s.pending > s.in_flight
    offset 0
) w
where t.send_at <= (select malote.clock_ms());
