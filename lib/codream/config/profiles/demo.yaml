# The left and right agents and their collective, briefly but really trained.
keep:
  tasks: [car]
  agents: [car_left, car_right]
  groups: [car_pair]
  policies: [car_pair]
random_play: [car]
tasks:
  car:
    collect: {tracks: 320}
    vision: {steps: 1300}
    memory: {steps: 2600}
    rule: {steps: 2000}
    translator: {steps: 300}
    gradient: {steps: 200}
    evaluation: {validation: 10}
