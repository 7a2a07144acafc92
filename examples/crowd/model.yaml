# What kind of vessel is it? Several lookouts say, and nobody knows how good each is.
name: crowd
variables:
  Vessel: {states: [fishing, cargo, patrol], table: [0.4, 0.4, 0.2]}
