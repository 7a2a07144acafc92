# Laskey and Lehner, "Belief Maintenance", then cases that follow from the manual.
name: section 3.1, a default is dropped when its conflict is too high
model: |
  variables: {q: {states: [yes, no]}}
  sources: {v: {reliability: 0.6, trusted: true}, w: {reliability: 0.8}}
steps:
  - send: {source: v, variable: q, state: yes}
    expect: [{readings: [{predicted: null, distance: null}], support: {q: {yes: {belief: 1}}}, conflict: 0}]
  - send: {source: w, variable: q, state: no}
    expect:
      - type: revised-default
        trigger: conflict
        changes: [{source: v, variable: q, from: trusted, to: discounted}]
        before: 0.8
        after: 0.48
        nogood: [r1, r2]
      - {conflict: 0.48, support: {q: {yes: {belief: 0.2308, plausibility: 0.3846}, no: {belief: 0.6154}}}}
---
name: section 3.1, the default is kept under a higher limit
model: |
  variables: {q: {states: [yes, no]}}
  sources: {v: {reliability: 0.6, trusted: true}, w: {reliability: 0.8}}
  limits: {conflict: 0.9}
steps:
  - send: {source: v, variable: q, state: yes}
  - send: {source: w, variable: q, state: no}
    expect: [{conflict: 0.8, support: {q: {yes: {belief: 1}, no: {belief: 0}}}}]
---
name: section 3.1, two paths from one source are not counted twice
model: |
  variables: {q: {states: [yes, no]}, u: {states: [yes, no]}, t: {states: [yes, no]}}
  sources: {v: {reliability: 0.6}}
  rules:
    - {if: {q: yes}, then: {t: yes}, validity: 0.9}
    - {if: {q: yes}, then: {u: yes}}
    - {if: {u: yes}, then: {t: yes}, validity: 0.7}
steps:
  - send: {source: v, variable: q, state: yes}
    expect: [{support: {t: {yes: {belief: 0.582}}}}]   # 0.6 * (1 - 0.1 * 0.3)
  - send: {source: v, variable: q, retract: true}
  - send: {source: v, variable: t, state: no}
    expect: [{support: {q: {no: {belief: 0.582}}, u: {no: {belief: 0.42}}}}]   # contraposition
---
name: section 3.2, a label, a nogood and a default
model: |
  variables: {r: {states: [yes, no]}, s: {states: [yes, no]}, x: {states: [yes, no]}}
  tokens: {A: 0.8, B: 0.7, C: 0.8}
  rules:
    - {if: {r: yes, A: yes, B: yes}, then: {x: yes}}
    - {if: {s: yes, B: yes, C: yes}, then: contradiction}
  defaults:
    C: {held: own, assumed: yes}
  limits: {conflict: 0.9}
steps:
  - {send: {variable: r, state: yes}, expect: [{support: {x: {yes: {belief: 0.56}}}}]}
  - {send: {variable: s, state: yes}, expect: [{support: {x: {yes: {belief: 0.2545}}}, conflict: 0.56}]}
  - send: {variable: C, level: assumed}
    expect:
      - {type: revised-default, trigger: override, changes: [{variable: C, from: held, to: assumed}]}
      - {cause: override, support: {x: {yes: {belief: 0}}}, conflict: 0.7, revised: [{variable: C, pinned: true}]}
---
name: a defaulted token reverts to its probability, and returns
model: |
  variables: {r: {states: [yes, no]}, q: {states: [yes, no]}}
  tokens: {V: 0.6}
  rules: [{if: {r: yes, V: yes}, then: {q: yes}}]
  defaults: {V: yes}
  sources: {r: {reliability: 1}, w: {reliability: 0.8}}
steps:
  - {send: {variable: r, state: yes}, expect: [{support: {q: {yes: {belief: 1}}}}]}
  - send: {source: w, variable: q, state: no}
    expect:
      - {type: revised-default, trigger: conflict, changes: [{variable: V, source: null, to: retracted}], before: 0.8, after: 0.48}
      - support: {q: {yes: {belief: 0.2308}, no: {belief: 0.6154}}}
  - send: {source: w, variable: q, retract: true}
    expect: [{type: revised-default, trigger: reinstated}, {support: {q: {yes: {belief: 1}}}}]
---
name: reasoning by cases
model: |
  variables: {route: {states: [north, south, none]}, bridge: {states: [crossed, clear]}}
  rules:
    - {if: {route: north}, then: {bridge: crossed}, validity: 0.9}
    - {if: {route: south}, then: {bridge: crossed}, validity: 0.8}
steps:
  - {send: {variable: route, state: [north, south]}, expect: [{support: {bridge: {crossed: {belief: 0.72}}}}]}
---
name: any mass functions, by Dempster's rule
model: |
  variables: {f: {states: [a, b, c, d]}, go: {states: [yes, no]}}
  tokens:
    m1: {a: 0.4, b: 0.2, ad: 0.1, any: 0.3}
    m2: {b: 0.5, c: 0.2, ac: 0.3}
  rules:
    - {if: {m1: a}, then: {f: a}}
    - {if: {m1: b}, then: {f: b}}
    - {if: {m1: ad}, then: {f: [a, d]}}
    - {if: {m2: b}, then: {f: b}}
    - {if: {m2: c}, then: {f: c}}
    - {if: {m2: ac}, then: {f: [a, c]}}
steps:
  - send: {variable: go, state: yes}
    expect:
      - conflict: 0.45
        support: {f: {a: {belief: 0.2727, plausibility: 0.4364}, b: {belief: 0.4545}, c: {belief: 0.1091}, d: {plausibility: 0}}}
---
name: Zadeh's two doctors do not agree on the tumour that both doubt
model: |
  variables: {illness: {states: [meningitis, concussion, tumour]}}
steps:
  - send: {source: one, variable: illness, likelihood: {meningitis: 0.99, tumour: 0.01}}
  - send: {source: two, variable: illness, likelihood: {concussion: 0.99, tumour: 0.01}}
    expect:
      - {type: revised-default, trigger: conflict, changes: [{source: one}, {source: two}], before: 0.9999}
      - support: {illness: {meningitis: {belief: 0.4687}, concussion: {belief: 0.4687}, tumour: {belief: 0.0004}}}
---
name: rules carry evidence into the network
base: pump.yaml
model: |2
    Puddle: {states: [yes, no]}
  rules: [{if: {Puddle: yes}, then: {Leak: yes}, validity: 0.75}]
steps:
  - send: {variable: Puddle, state: yes}
    expect: [{probabilities: {Fault: {yes: 0.2403}}, support: {Leak: {yes: {belief: 0.75}}}}]
---
name: an analyst sets a source aside
base: pump.yaml
steps:
  - send: {source: a, variable: Leak, state: yes}
  - send: {source: a, variable: Leak, level: ignored}
    expect: [{type: revised-default, trigger: override}, {probabilities: {Fault: {yes: 0.1}}}]
  - send: {source: a, variable: Leak, state: no}
    expect: [{probabilities: {Fault: {yes: 0.1}}, revised: [{source: a, level: ignored, pinned: true}]}]
