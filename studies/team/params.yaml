# docs/params.md explains every key, and `codream check` validates this file.
# An agent, group or policy takes each section from its task; what it writes inside {} goes on top.

precision: auto

tasks: {}
random_play: []
rounds: {}
recordings: {}

agents: {}

twins: {}

groups: {}

policies: {}

# Policies that take real steps while they learn.
refereed: {}

tables: {}
delusions: {}
traces: {}
collectives: {}
few_shots: {}

# A team takes `network` and `a3c` from here, and an analysis takes `probes`.
team:
  network:
    method: armi
    shared: true
    hidden: 64
    message: 16
    attention: 16
    recurrent: 16
    head: [64]
  a3c:
    epochs: 40
    epoch_steps: 100000
    first_predators: 2
    epochs_per_predator: 8
    workers: 1
    arenas: 100
    unroll: 5
    learning_rate: 0.003
    anneal: 0.5
    largest_gradient: 1
    discount: 0.94
    gae: 0.6
    normalise: true
    entropy: 0.06
    value_weight: 2
  evaluation:
    validation: 20
    test: 100
  probes:
    noise: [0.5, 1, 2]
    dropped: [0.25, 0.5, 0.9]
    predators: [10, 20]

arenas:
  toxic: {predators: 5, prey: 20, toxins: 10, split_senses: false, episode_steps: 1000}
  clean:
    predators: 5
    prey: 20
    toxins: 0
    split_senses: false
    episode_steps: 1000
  split:
    predators: 5
    prey: 20
    toxins: 10
    split_senses: true
    episode_steps: 1000

teams:
  grid_il_a_3:
    arena: split
    network:
      method: il
    a3c:
      discount: 0.94
      entropy: 0.06
    seed: 3
  grid_il_b_3:
    arena: split
    network:
      method: il
    a3c:
      discount: 0.94
      entropy: 0.04
    seed: 3
  grid_il_c_3:
    arena: split
    network:
      method: il
    a3c:
      discount: 0.96
      entropy: 0.08
    seed: 3
  grid_armi_a_3:
    arena: split
    network:
      method: armi
    a3c:
      discount: 0.94
      entropy: 0.06
    seed: 3
  grid_armi_b_3:
    arena: split
    network:
      method: armi
    a3c:
      discount: 0.94
      entropy: 0.04
    seed: 3
  grid_armi_c_3:
    arena: split
    network:
      method: armi
    a3c:
      discount: 0.96
      entropy: 0.08
    seed: 3
  il_clean_0:
    a3c: {}
    network:
      method: il
    arena: clean
    seed: 0
  il_clean_1:
    a3c: {}
    network:
      method: il
    arena: clean
    seed: 1
  il_clean_2:
    a3c: {}
    network:
      method: il
    arena: clean
    seed: 2
  il_toxic_0:
    a3c: {}
    network:
      method: il
    arena: toxic
    seed: 0
  il_toxic_1:
    a3c: {}
    network:
      method: il
    arena: toxic
    seed: 1
  il_toxic_2:
    a3c: {}
    network:
      method: il
    arena: toxic
    seed: 2
  il_split_0:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: il
    arena: split
    seed: 0
  il_split_1:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: il
    arena: split
    seed: 1
  il_split_2:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: il
    arena: split
    seed: 2
  dial_clean_0:
    a3c: {}
    network:
      method: dial
    arena: clean
    seed: 0
  dial_clean_1:
    a3c: {}
    network:
      method: dial
    arena: clean
    seed: 1
  dial_clean_2:
    a3c: {}
    network:
      method: dial
    arena: clean
    seed: 2
  dial_toxic_0:
    a3c: {}
    network:
      method: dial
    arena: toxic
    seed: 0
  dial_toxic_1:
    a3c: {}
    network:
      method: dial
    arena: toxic
    seed: 1
  dial_toxic_2:
    a3c: {}
    network:
      method: dial
    arena: toxic
    seed: 2
  dial_split_0:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: dial
    arena: split
    seed: 0
  dial_split_1:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: dial
    arena: split
    seed: 1
  dial_split_2:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: dial
    arena: split
    seed: 2
  vain_clean_0:
    a3c: {}
    network:
      method: vain
    arena: clean
    seed: 0
  vain_clean_1:
    a3c: {}
    network:
      method: vain
    arena: clean
    seed: 1
  vain_clean_2:
    a3c: {}
    network:
      method: vain
    arena: clean
    seed: 2
  vain_toxic_0:
    a3c: {}
    network:
      method: vain
    arena: toxic
    seed: 0
  vain_toxic_1:
    a3c: {}
    network:
      method: vain
    arena: toxic
    seed: 1
  vain_toxic_2:
    a3c: {}
    network:
      method: vain
    arena: toxic
    seed: 2
  vain_split_0:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: vain
    arena: split
    seed: 0
  vain_split_1:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: vain
    arena: split
    seed: 1
  vain_split_2:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: vain
    arena: split
    seed: 2
  commnet_clean_0:
    a3c: {}
    network:
      method: commnet
    arena: clean
    seed: 0
  commnet_clean_1:
    a3c: {}
    network:
      method: commnet
    arena: clean
    seed: 1
  commnet_clean_2:
    a3c: {}
    network:
      method: commnet
    arena: clean
    seed: 2
  commnet_toxic_0:
    a3c: {}
    network:
      method: commnet
    arena: toxic
    seed: 0
  commnet_toxic_1:
    a3c: {}
    network:
      method: commnet
    arena: toxic
    seed: 1
  commnet_toxic_2:
    a3c: {}
    network:
      method: commnet
    arena: toxic
    seed: 2
  commnet_split_0:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: commnet
    arena: split
    seed: 0
  commnet_split_1:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: commnet
    arena: split
    seed: 1
  commnet_split_2:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: commnet
    arena: split
    seed: 2
  armi_clean_0:
    a3c: {}
    network:
      method: armi
    arena: clean
    seed: 0
  armi_clean_1:
    a3c: {}
    network:
      method: armi
    arena: clean
    seed: 1
  armi_clean_2:
    a3c: {}
    network:
      method: armi
    arena: clean
    seed: 2
  armi_toxic_0:
    a3c: {}
    network:
      method: armi
    arena: toxic
    seed: 0
  armi_toxic_1:
    a3c: {}
    network:
      method: armi
    arena: toxic
    seed: 1
  armi_toxic_2:
    a3c: {}
    network:
      method: armi
    arena: toxic
    seed: 2
  armi_split_0:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: armi
    arena: split
    seed: 0
  armi_split_1:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: armi
    arena: split
    seed: 1
  armi_split_2:
    a3c:
      discount: 0.96
      entropy: 0.08
    network:
      method: armi
    arena: split
    seed: 2
  attention_split_0:
    network:
      method: attention
    arena: split
    a3c:
      discount: 0.96
      entropy: 0.08
    seed: 0
  attention_split_1:
    network:
      method: attention
    arena: split
    a3c:
      discount: 0.96
      entropy: 0.08
    seed: 1
  attention_split_2:
    network:
      method: attention
    arena: split
    a3c:
      discount: 0.96
      entropy: 0.08
    seed: 2
  recurrent_split_0:
    network:
      method: recurrent
    arena: split
    a3c:
      discount: 0.96
      entropy: 0.08
    seed: 0
  recurrent_split_1:
    network:
      method: recurrent
    arena: split
    a3c:
      discount: 0.96
      entropy: 0.08
    seed: 1
  recurrent_split_2:
    network:
      method: recurrent
    arena: split
    a3c:
      discount: 0.96
      entropy: 0.08
    seed: 2
  async_0:
    arena: toxic
    network:
      method: armi
    a3c:
      workers: 2
    seed: 0
  async_1:
    arena: toxic
    network:
      method: armi
    a3c:
      workers: 2
    seed: 1
  async_2:
    arena: toxic
    network:
      method: armi
    a3c:
      workers: 2
    seed: 2
  literal_0:
    arena: toxic
    network:
      method: armi
      shared: false
      hidden: 255
      message: 50
      attention: 50
      recurrent: 255
      head: []
    a3c:
      workers: 2
      arenas: 32
      unroll: 1
      learning_rate: 0.0005
      anneal: 0
      largest_gradient:
      discount: 0.99
      gae: 1
      normalise: false
      entropy: 0.01
      value_weight: 0.5
      epoch_steps: 25000
    seed: 0

analyses:
  armi_split_0:
    predators: []
  armi_split_1:
    predators: []
  armi_split_2:
    predators: []
  armi_toxic_0:
    noise: []
    dropped: []
  armi_toxic_1:
    noise: []
    dropped: []
  armi_toxic_2:
    noise: []
    dropped: []
  il_toxic_0:
    noise: []
    dropped: []
  il_toxic_1:
    noise: []
    dropped: []
  il_toxic_2:
    noise: []
    dropped: []

portraits:
  armi_toxic_0:
    beside: il_toxic_0
  armi_split_0:
    beside: il_split_0

comparisons:
  methods:
    IL: il_*
    DIAL: dial_*
    VAIN: vain_*
    CommNet: commnet_*
    ARMI: armi_*
    ARMI, attention alone: attention_*
    ARMI, LSTM alone: recurrent_*
    ARMI, asynchronous: async_*
    ARMI, the paper's settings, 1M steps: literal_*
  tuning:
    IL, a: grid_il_a_*
    IL, b: grid_il_b_*
    IL, c: grid_il_c_*
    ARMI, a: grid_armi_a_*
    ARMI, b: grid_armi_b_*
    ARMI, c: grid_armi_c_*
