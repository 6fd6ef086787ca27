find_package(pugixml REQUIRED)
find_package(yaml-cpp 0.8 REQUIRED)

target_sources(foveal_bringup PRIVATE
  box_scores.cc class_folders.cc classes.cc coco_labels.cc coco_masks.cc eval.cc json.cc
  labelled_images.cc labelme_labels.cc line_scores.cc mask_images.cc overlaps.cc pixel_counts.cc
  sorted_parts.cc splits.cc tally.cc voc_labels.cc yolo_labels.cc)
target_link_libraries(foveal_bringup PUBLIC pugixml::pugixml yaml-cpp::yaml-cpp)
