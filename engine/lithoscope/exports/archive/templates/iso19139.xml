<?xml version="1.0" encoding="UTF-8"?>
{% macro text(name, value) %}<gmd:{{ name }}><gco:CharacterString>{{ value }}</gco:CharacterString></gmd:{{ name }}>{% endmacro %}
{% macro code(name, list, value) %}<gmd:{{ name }}><gmd:{{ list }} codeList="http://www.isotc211.org/2005/resources/Codelist/gmxCodelists.xml#{{ list }}" codeListValue="{{ value }}">{{ value }}</gmd:{{ list }}></gmd:{{ name }}>{% endmacro %}
<gmd:MD_Metadata xmlns:gmd="http://www.isotc211.org/2005/gmd" xmlns:gco="http://www.isotc211.org/2005/gco">
  {{ text("fileIdentifier", identifier) }}
  {{ text("language", "eng") }}
  {{ code("characterSet", "MD_CharacterSetCode", "utf8") }}
  {{ code("hierarchyLevel", "MD_ScopeCode", "dataset") }}
{% if creator %}
  <gmd:contact><gmd:CI_ResponsibleParty>
    {{ text("organisationName", creator) }}
    {{ code("role", "CI_RoleCode", "originator") }}
  </gmd:CI_ResponsibleParty></gmd:contact>
{% else %}
  <gmd:contact gco:nilReason="unknown"/>
{% endif %}
  <gmd:dateStamp><gco:Date>{{ today }}</gco:Date></gmd:dateStamp>
  {{ text("metadataStandardName", "ISO 19115:2003/19139") }}
{% if system %}
  <gmd:referenceSystemInfo><gmd:MD_ReferenceSystem><gmd:referenceSystemIdentifier><gmd:RS_Identifier>
    {{ text("code", system) }}
  </gmd:RS_Identifier></gmd:referenceSystemIdentifier></gmd:MD_ReferenceSystem></gmd:referenceSystemInfo>
{% endif %}
  <gmd:identificationInfo><gmd:MD_DataIdentification>
    <gmd:citation><gmd:CI_Citation>
      {{ text("title", title) }}
      <gmd:date><gmd:CI_Date>
        <gmd:date><gco:Date>{{ survey.date or today }}</gco:Date></gmd:date>
        {{ code("dateType", "CI_DateTypeCode", "creation") }}
      </gmd:CI_Date></gmd:date>
    </gmd:CI_Citation></gmd:citation>
    {{ text("abstract", "A survey of visible damage on built heritage, with %d defects." % count) }}
    <gmd:descriptiveKeywords><gmd:MD_Keywords>
{% for one in classes %}
      {{ text("keyword", one.term) }}
{% endfor %}
    </gmd:MD_Keywords></gmd:descriptiveKeywords>
{% if licence %}
    <gmd:resourceConstraints><gmd:MD_Constraints>{{ text("useLimitation", licence) }}</gmd:MD_Constraints></gmd:resourceConstraints>
{% endif %}
    {{ code("spatialRepresentationType", "MD_SpatialRepresentationTypeCode", "vector") }}
    {{ text("language", "eng") }}
    <gmd:topicCategory><gmd:MD_TopicCategoryCode>structure</gmd:MD_TopicCategoryCode></gmd:topicCategory>
    <gmd:extent><gmd:EX_Extent>
      {{ text("description", survey.building or "The surveyed surface") }}
{% if bounds %}
      <gmd:geographicElement><gmd:EX_GeographicBoundingBox>
{% for name, at in (("westBoundLongitude", 0), ("eastBoundLongitude", 2), ("southBoundLatitude", 1), ("northBoundLatitude", 3)) %}
        <gmd:{{ name }}><gco:Decimal>{{ "%.8f" % bounds[at] }}</gco:Decimal></gmd:{{ name }}>
{% endfor %}
      </gmd:EX_GeographicBoundingBox></gmd:geographicElement>
{% endif %}
    </gmd:EX_Extent></gmd:extent>
  </gmd:MD_DataIdentification></gmd:identificationInfo>
  <gmd:dataQualityInfo><gmd:DQ_DataQuality>
    <gmd:scope><gmd:DQ_Scope>{{ code("level", "MD_ScopeCode", "dataset") }}</gmd:DQ_Scope></gmd:scope>
    <gmd:lineage><gmd:LI_Lineage>
      {{ text("statement", "Proposed by the model %s on the image %s. Accepted: %d. Drawn by hand: %d. Not reviewed: %d. Rejected and left out: %d." % (survey.last_runs.values() | map(attribute="model") | map("string") | unique | join(" and "), survey.image.name, review.accepted, review.manual, review.predicted, review.rejected)) }}
    </gmd:LI_Lineage></gmd:lineage>
  </gmd:DQ_DataQuality></gmd:dataQualityInfo>
</gmd:MD_Metadata>
