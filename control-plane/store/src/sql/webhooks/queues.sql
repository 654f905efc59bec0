-- A statement that goes through all of a tenant's webhooks says `id <> ''`, so that the planner
-- picks the partial index that leaves out deleted webhooks.

-- name: queues
-- Returns the states of the webhooks that exist, and of the deleted ones that may have a delivery
-- from the seq $2 on and below $3.
select w.no, (select state from shard.webhook_states s where s.tenant = $1 and s.webhook = w.no)
from (
    select no from shard.webhooks where tenant = $1 and deleted_at is null and id <> ''
    union all
    select no from shard.webhooks where tenant = $1 and last_seq >= $2 and created_after < $3
) w;

-- name: deleted_edge
select last_seq from shard.webhooks where tenant = $1 and last_seq >= $2 and last_seq < $3
order by last_seq desc offset $4 limit 1;

-- name: count_between
select webhook_count + (
    select count(*) from (select from shard.webhooks where tenant = $1 and last_seq >= $2 and created_after < $3 limit $4) deleted
)
from shard.tenants where no = $1;
