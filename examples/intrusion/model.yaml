# Is this server compromised? No one sign settles it, since each also turns up on a healthy server, but signs that keep
# coming add up. The numbers are illustrative.
name: intrusion
step: 10m
rewind: 6h # the proxy ships its logs in batches

variables:
  Exposure:
    states: [internet, internal]
    table: [0.2, 0.8]
  Compromised:
    states: [yes, no]
    parents: [Exposure]
    lasts:
      yes: 12h
      no: {internet: 60d, internal: 365d}

  # These two are reported only when they happen, so a step with no report counts as a quiet one.
  IDS:
    states: [alert, quiet]
    parents: [Compromised]
    happens: {state: alert, every: {yes: 40m, no: 8h}}
  Beacon:
    states: [seen, none]
    parents: [Compromised]
    happens: {state: seen, every: {yes: 2h, no: 2d}}

  # This one says nothing unless it is reported.
  Login:
    states: [odd, usual]
    parents: [Compromised]
    table: {yes: [0.4, 0.6], no: [0.04, 0.96]}

watch: [Compromised]

alerts:
  - {name: isolate, variable: Compromised, state: yes, above: 0.8, clear_below: 0.2}
