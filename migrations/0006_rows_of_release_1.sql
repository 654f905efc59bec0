-- Fills in what release 1 did not store, so that no replica has to guess it. The replicas of release 2 go on serving
-- meanwhile: each tenant is a transaction of its own, under the lock that a turn takes.
do $$
declare
    -- Migration 6 shut release 1 out, so no later tenant has its rows. All earlier ones are in the first shard.
    shut_out_at constant timestamptz := (select applied_at from malote.migrations where version = 6) + interval '1 hour';
    old_tenant integer;
begin
    foreach old_tenant in array
        array(select no from malote.tenants where created_at < date_part('epoch', shut_out_at) * 1000)
    loop
        commit;
        set transaction isolation level read committed;

        -- Its tests were known only by their type.
        update malote.events set test = true
        where tenant = old_tenant and type collate "C" = 'webhook.test' and type <> '' and test is null;

        perform from malote.tenants where no = old_tenant for no key update;

        -- It did not note since when nothing was pending, so none of such a webhook's time of failing counts.
        update malote.webhook_states
        set state = regexp_replace(state, '"failing_since":(\d+)', '\&,"idle_since":\1')
        where tenant = old_tenant and pending = 0 and state ~ '"failing_since":\d' and state !~ '"idle_since":';

        -- It did not add up the bytes that leases take: the data, a template's growth, and 1,024 more. Lane 3 is in flight.
        update malote.webhook_states s
        set state = replace(regexp_replace(state, ',"(leased_)?bytes":\d+|"(leased_)?bytes":\d+,', '', 'g'), '"backlog":{', (
            select format(
                '"backlog":{"bytes":%s,"leased_bytes":%s,',
                coalesce(sum(bytes), 0), coalesce(sum(bytes) filter (where lane = 3), 0)
            )
            from malote.queue q,
            lateral (
                select (progress::json ->> 'bytes')::bigint + coalesce((progress::json ->> 'growth')::bigint, 0) + 1024
            ) lease (bytes)
            where q.tenant = s.tenant and q.webhook = s.webhook
        ))
        where tenant = old_tenant and floor is not null;
        -- The tenant's next turn adds up its webhooks anew.
        update malote.tenant_states set reviewed = 0 where tenant = old_tenant and found;
    end loop;
end $$
