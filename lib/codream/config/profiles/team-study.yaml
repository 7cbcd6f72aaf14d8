# The tables and figures of "Multi-agent Communication with Attentional and Recurrent Message
# Integration", and the same methods with split senses.
keep:
  arenas: [toxic]

random_play: []
arenas:
  clean: {predators: 5, prey: 20, toxins: 0}
  split: {predators: 5, prey: 20, toxins: 10, split_senses: true}

sweeps:
  teams:
    # The tuning grid, on a seed that no other row uses.
    - base: {arena: split}
      seeds: [3]
      axes:
        - grid_il: {network: {method: il}}
          grid_armi: {network: {method: armi}}
        - a: {a3c: {discount: 0.94, entropy: 0.06}}
          b: {a3c: {discount: 0.94, entropy: 0.04}}
          c: {a3c: {discount: 0.96, entropy: 0.08}}
    - base: {}
      seeds: 3
      axes:
        - il: {network: {method: il}}
          dial: {network: {method: dial}}
          vain: {network: {method: vain}}
          commnet: {network: {method: commnet}}
          armi: {network: {method: armi}}
        - clean: {arena: clean}
          toxic: {arena: toxic}
          # The grid's best point for IL, and level with the best for ARMI.
          split: &split {arena: split, a3c: {discount: 0.96, entropy: 0.08}}
    - base: {}
      seeds: 3
      axes:
        - attention: {network: {method: attention}}
          recurrent: {network: {method: recurrent}}
        - split: *split
    - base: {arena: toxic, network: {method: armi}, a3c: {workers: 2}}
      seeds: 3
      axes: [{async: {}}]
    # The paper's literal settings. A step costs 70 times as much, so epochs are a quarter as long.
    - base:
        arena: toxic
        network: {method: armi, shared: false, hidden: 255, message: 50, attention: 50,
                  recurrent: 255, head: []}
        a3c: {workers: 2, arenas: 32, unroll: 1, learning_rate: 0.0005, anneal: 0,
              max_grad_norm: null, discount: 0.99, gae: 1, normalise: false, entropy: 0.01,
              value_weight: 0.5, epoch_steps: 25000}
      seeds: 1
      axes: [{literal: {}}]

analyses:
  armi_split_0: &channel {predators: []}
  armi_split_1: *channel
  armi_split_2: *channel
  armi_toxic_0: &sizes {noise: [], dropped: []}
  armi_toxic_1: *sizes
  armi_toxic_2: *sizes
  il_toxic_0: *sizes
  il_toxic_1: *sizes
  il_toxic_2: *sizes

team_figures:
  armi_toxic_0: {baseline: il_toxic_0}
  armi_split_0: {baseline: il_split_0}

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
