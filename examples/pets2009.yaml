# One distant camera:  crowdtool monitor examples/pets2009.yaml --root /path/to/PETS2009
name: PETS2009 S2L1
mean_mass_kg: 76
cameras:
  view 1:
    source: video_S2L1_View_001/vtest.mp4
    calibration: {tsai: calibration/View_001.xml}
zones:
  junction:
    corners_m: [[-13, -10], [-8, -12.5], [-2, -8], [-7, -3]]
    use: walkway
    max_people_per_m2: 1
