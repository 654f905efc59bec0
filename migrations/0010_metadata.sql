-- Names and strings of the platform's own, in JSON, which Malote only keeps.
alter table malote.webhooks add column metadata text not null default '{}';
