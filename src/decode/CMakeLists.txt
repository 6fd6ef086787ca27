foveal_layer(decode
  SOURCES activation.cc box_decoder.cc boxes_scores.cc classify.cc decoder.cc detr.cc
          feature_map.cc grid_maps.cc mask.cc mask_layout.cc outputs.cc raw.cc scored_boxes.cc
          segment.cc settler.cc split_layout.cc split_yolo.cc ssd.cc yolo.cc yolo_layout.cc
          yolox.cc
  USES io ops)
