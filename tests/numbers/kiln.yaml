step: 1h
variables:
  Burner: {states: [ok, fouled], lasts: {ok: 20d, fouled: 1d}}
  Fuel before: {previous: Fuel, mean: 40, sd: 5}
  Fuel: {parents: [Fuel before], mean: 20, slopes: {Fuel before: 0.5}, sd: 4}
  Heat:
    parents: [Burner, Fuel]
    mean: {ok: 100, fouled: 60}
    slopes: {Fuel: 20}
    sd: 10
  <b>Draught</b>: {parents: [Burner], mean: {ok: 1.25, fouled: 0.8}, sd: 0.25}
watch: [Heat, Burner, Fuel before]
