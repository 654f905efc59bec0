-- Format version 2, the first that replicas check.

-- Every transaction of release 1 that writes the queue begins with this table. So none is under way from here on.
lock table malote.tenants in access exclusive mode;

-- The guard ----------------------------------------------------------------------------------------------------------

-- Column defaults follow the function to its new name.
alter function malote.now_ms() rename to clock_ms;

-- Every reading is checked against the replica's own clock, so a step in the middle of a transaction is caught too.
-- Outside a replica's transaction there is nothing to compare with. Citus takes no volatile function in an update, and
-- no statement needs two readings to differ.
create or replace function malote.clock_ms() returns bigint
    language plpgsql stable
as $$
declare
    now_ms bigint := date_part('epoch', clock_timestamp()) * 1000;
    ahead_ms bigint := now_ms - nullif(current_setting('malote.replica_clock_ms', true), '')::bigint;
begin
    if abs(ahead_ms) > nullif(current_setting('malote.clock_tolerance_ms', true), '')::bigint then
        raise 'the database''s clock is % s % this replica''s; correct the one that is wrong',
            abs(ahead_ms) / 1000, case when ahead_ms > 0 then 'ahead of' else 'behind' end
            using errcode = '55M02';
    end if;
    return now_ms;
end $$;

-- A replica calls this first in every transaction. Its arguments never change, so that a replica of any age can.
-- `stored` is from the table `format`: reading that locks it until the transaction's end, and a change of format waits.
-- `settings` has names and values by turns, for this transaction: one call costs a fraction of a `set local` for each.
create function malote.admit(
    stored integer, replica_format integer, replica_clock_ms bigint, clock_tolerance_ms bigint, settings text[]
) returns void
    language plpgsql volatile
as $$
declare
    unused text; -- an assignment costs less than `perform`
begin
    if stored is distinct from replica_format then
        raise 'the database has format version %, and this replica serves only version %; %', stored, replica_format,
            case when stored > replica_format then 'upgrade the replica' else 'run `malote migrate`' end
            using errcode = '55M01';
    end if;
    for name in 1 .. cardinality(settings) by 2 loop
        -- Only Linux has this one. Any other server would log a line each time it is set.
        continue when settings[name] = 'tcp_user_timeout' and strpos(version(), 'linux') = 0;
        unused := set_config(settings[name], settings[name + 1], true);
    end loop;
    unused := set_config('malote.replica_clock_ms', replica_clock_ms::text, true);
    unused := set_config('malote.clock_tolerance_ms', clock_tolerance_ms::text, true);
    unused := malote.clock_ms();
end $$;

-- Release 1 ----------------------------------------------------------------------------------------------------------

-- It knows nothing of formats, but it answers UNAVAILABLE to an error of class 55. Any column that it names has to
-- stay, used or not: it takes a missing one for a fault of its own.

-- Its turns and nearly all its reads call this. Being immutable, it fails while a statement is planned, rows or none.
create function malote.now_ms() returns bigint
    language plpgsql immutable
as $$ begin
    raise 'the database has format version 2 or later, and this replica serves only version 1; upgrade the replica'
        using errcode = '55M01';
end $$;

-- These stop the writes for which it reads no clock. Its statements begin with their names, unlike an operator's own.
create function malote.refuse_release_1() returns trigger
    language plpgsql
as $$ begin
    if current_query() like '-- name: %' and coalesce(current_setting('malote.replica_clock_ms', true), '') = '' then
        perform malote.now_ms();
    end if;
    return null;
end $$;

create trigger refuse_release_1 before update on malote.fleet execute function malote.refuse_release_1();
create trigger refuse_release_1 before delete on malote.policies execute function malote.refuse_release_1();
create trigger refuse_release_1 before insert on malote.tenants execute function malote.refuse_release_1();
create trigger refuse_release_1 before insert or delete on malote.keys execute function malote.refuse_release_1();
create trigger refuse_release_1 before update on malote.webhooks execute function malote.refuse_release_1();
create trigger refuse_release_1 before insert on malote.jobs execute function malote.refuse_release_1();

-- Tenants take turns at background work, by the indexes jobs_due and notifications_unforwarded.
drop index malote.jobs_to_run, malote.notifications_to_forward;
