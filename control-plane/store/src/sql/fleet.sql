-- name: in_flight
select coalesce(sum(s.in_flight), 0)::integer, coalesce(sum(s.in_flight_bytes), 0)::bigint,
    (select coalesce(sum(pending), 0)::bigint from shard.webhook_states where busy),
    malote.clock_ms(), (select held from shard.fleet where only_row)
from shard.tenants t,
lateral (
    select in_flight, in_flight_bytes from shard.tenant_states where tenant = t.no order by generation desc limit 1
) s
where t.chore_at is not null;

-- name: demand
-- For each tenant with something to send, returns the webhooks that have it. Lanes 6 and 8 hold
-- retries.
select t.no, t.send_at, t.pace, t.policy, t.definition, w.*
from (
    select no, send_at, policy, (select definition from shard.policies where name = policy),
        (select pace from shard.tenant_states where tenant = no order by generation desc limit 1)
    from shard.tenants
    where send_at <= (select malote.clock_ms())
    offset 0
) t,
lateral (
    select s.state, w.max_concurrency, w.options, (
        select count(*)
        from unnest('{6,8}'::smallint[]) as retries (lane),
        lateral (
            select from shard.queue
            where tenant = t.no and webhook = s.webhook and lane = retries.lane and lane <> 0
              and due_at <= (select malote.clock_ms())
            order by due_at
            limit w.max_concurrency
        ) due
    )
    from (
        (
            select webhook, state from shard.webhook_states
            where tenant = t.no and send_at between t.send_at and (select malote.clock_ms()) and pace_rank is null
            order by send_at
        )
        union all
        (select webhook, state from shard.webhook_states where tenant = t.no and pace_rank is not null order by pace_rank)
    ) s,
    lateral (select max_concurrency, options from shard.webhooks where tenant = t.no and no = s.webhook limit 1) w
    offset 0
) w;
