<?xml version="1.0" encoding="UTF-8"?>
<StyledLayerDescriptor version="1.0.0" xmlns="http://www.opengis.net/sld" xmlns:ogc="http://www.opengis.net/ogc">
  <NamedLayer><Name>damage</Name><UserStyle><FeatureTypeStyle>
{% for one in classes %}
{% set stroke %}<Stroke><CssParameter name="stroke">{{ one.colour }}</CssParameter></Stroke>{% endset %}
    <Rule>
      <Name>{{ one.key }}</Name><Title>{{ one.term }}</Title>
      <ogc:Filter><ogc:PropertyIsEqualTo><ogc:PropertyName>class</ogc:PropertyName><ogc:Literal>{{ one.key }}</ogc:Literal></ogc:PropertyIsEqualTo></ogc:Filter>
      <PolygonSymbolizer>
{% if one.hatch == "solid" %}
        <Fill><CssParameter name="fill">{{ one.colour }}</CssParameter></Fill>
{% else %}
        <Fill><GraphicFill><Graphic><Mark><WellKnownName>{{ marks.get(one.hatch, "shape://times") }}</WellKnownName>{{ stroke }}</Mark><Size>8</Size></Graphic></GraphicFill></Fill>
{% endif %}
        {{ stroke }}
      </PolygonSymbolizer>
    </Rule>
{% endfor %}
  </FeatureTypeStyle></UserStyle></NamedLayer>
</StyledLayerDescriptor>
