-- How many of the deliveries that a replay created have ended in each way. Turns add to them.
alter table malote.jobs
    add column arrived bigint not null default 0,
    add column failed  bigint not null default 0;
