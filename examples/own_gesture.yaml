# truthrange run examples/own_gesture.yaml --out runs/salute
scenarios:
  - use: skeletons/gestures
    name: with-salute
    set:
      gestures: [wave, raise hands, goggles]
      repetitions: 5
      own_gestures:
        salute:
          handed: true  # the left-handed mirror it
          keyframes:
            - time_s: 0.6
              joints:
                shoulder_right: {forward: 55, out: 68, twist: 12}
                elbow_right: {bend: 135}
            - time_s: 1.3  # no joints: the pose is held
          return_s: 0.4
algorithms: [mean-pose, dtw, grassmann]
seeds: 3
