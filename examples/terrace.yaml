# EPFL Terrace's four cameras:  crowdtool monitor examples/terrace.yaml --root /path/to/EPFL_Terrace
name: EPFL Terrace
cameras:
  C1:
    source: Image_subsets/C1
    fps: 25
    calibration: {tsai: calibrations/terrace-tsai-c0.xml}
  C2:
    source: Image_subsets/C2
    fps: 25
    calibration: {tsai: calibrations/terrace-tsai-c1.xml}
  C3:
    source: Image_subsets/C3
    fps: 25
    calibration: {tsai: calibrations/terrace-tsai-c2.xml}
  C4:
    source: Image_subsets/C4
    fps: 25
    calibration: {tsai: calibrations/terrace-tsai-c3.xml}
zones:
  south:
    corners_m: [[1, 1], [5.5, 1], [5.5, 4], [1, 4]]
    use: walkway
    max_people_per_m2: 0.6  # low, so that this quiet recording shows alarms
    max_kn_per_m2: 3
  north:
    corners_m: [[1, 4], [5.5, 4], [5.5, 7], [1, 7]]
    use: walkway
    max_people_per_m2: 0.6
    max_kn_per_m2: 3
