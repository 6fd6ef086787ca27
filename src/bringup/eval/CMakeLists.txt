target_sources(foveal_bringup PRIVATE
  box_scores.cc class_folders.cc classes.cc coco_labels.cc eval.cc json.cc tally.cc
  yolo_labels.cc)
